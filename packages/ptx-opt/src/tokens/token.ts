// Tokens stand for memory operations, so that the order among them can be stated and checked.
import { WarpweftError } from '@warpweft/dtype';
import { show } from '@warpweft/dtype/internal';

let lastId = 0;

export class Token {
  /** No other token has it. */
  readonly id = ++lastId;
  readonly name: string;
  /** What a join waits for. Other tokens have none. */
  readonly sources: readonly Token[];

  constructor(name?: string, sources: readonly Token[] = []) {
    if (name !== undefined && typeof name !== 'string') {
      throw new WarpweftError('INVALID_ARGUMENT', `Token: the name must be a string, got ${show(name)}`);
    }
    if (!Array.isArray(sources)) {
      throw new WarpweftError('INVALID_ARGUMENT', `Token: the sources must be an array, got ${show(sources)}`);
    }
    this.name = name ?? `token ${this.id}`;
    this.sources = Object.freeze(Array.from(sources, (source) => checkToken('joinTokens', source)));
  }
}

/** A new token that comes after all of `tokens`, which may be given one by one or as an array. */
export function joinTokens(...tokens: (Token | readonly Token[])[]): Token {
  return new Token(undefined, tokens.flat());
}

export function checkToken(operation: string, token: unknown): Token {
  if (token instanceof Token) return token;
  throw new WarpweftError('INVALID_ARGUMENT', `${operation}: expected a Token, got ${show(token)}`);
}
