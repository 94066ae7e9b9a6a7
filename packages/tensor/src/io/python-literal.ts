// Parses the Python literals that .npy headers are made of. Nothing is evaluated.
import { show } from '@warpweft/dtype/internal';

/** A tuple or a list is an array, and a dict is a Map. Escapes in strings stay as written. */
export type Literal = string | number | boolean | null | Literal[] | Map<Literal, Literal>;

const MAX_DEPTH = 32;
const CONSTANTS = new Map([
  ['True', true],
  ['False', false],
  ['None', null],
]);

/** Throws a SyntaxError for anything but one literal. */
export function parsePythonLiteral(text: string): Literal {
  const parser = new Parser(text);
  const literal = parser.literal(0);
  parser.expect('', 'the end');
  return literal;
}

class Parser {
  readonly #text: string;
  /** A string, a word or number, any other character, or nothing at the end. */
  readonly #pattern = /\s*(u?'(?:[^'\\]|\\.)*'|u?"(?:[^"\\]|\\.)*"|-?[\w.]+|\S|$)/y;
  #token = '';

  constructor(text: string) {
    this.#text = text;
    this.#advance();
  }

  literal(depth: number): Literal {
    if (depth > MAX_DEPTH) throw new SyntaxError(`brackets nest more than ${MAX_DEPTH} deep`);
    if (this.#accept('{')) return new Map(this.#sequence('}', () => this.#entry(depth + 1)));
    if (this.#accept('[')) return this.#sequence(']', () => this.literal(depth + 1));
    if (this.#accept('(')) return this.#sequence(')', () => this.literal(depth + 1));
    const atom = parseAtom(this.#token);
    if (atom === undefined) throw this.#unexpected('a value');
    this.#advance();
    return atom;
  }

  expect(token: string, description = show(token)): void {
    if (!this.#accept(token)) throw this.#unexpected(description);
  }

  #entry(depth: number): [Literal, Literal] {
    const key = this.literal(depth);
    this.expect(':');
    return [key, this.literal(depth)];
  }

  #sequence<T>(close: string, parseItem: () => T): T[] {
    const items: T[] = [];
    while (!this.#accept(close)) {
      items.push(parseItem());
      if (this.#token !== close) this.expect(',', `',' or '${close}'`);
    }
    return items;
  }

  #accept(token: string): boolean {
    const matches = this.#token === token;
    if (matches) this.#advance();
    return matches;
  }

  #advance(): void {
    this.#token = this.#pattern.exec(this.#text)?.[1] ?? '';
  }

  #unexpected(wanted: string): SyntaxError {
    return new SyntaxError(`expected ${wanted}, found ${this.#token ? show(this.#token) : 'the end'}`);
  }
}

/** Python 2 wrote `u'text'` and `3L`. */
function parseAtom(token: string): Literal | undefined {
  if (/^-?\d+L?$/.test(token)) return Number.parseInt(token, 10);
  return /^u?(['"])(.*)\1$/s.exec(token)?.[2] ?? CONSTANTS.get(token);
}
