// Cuts PTX text into tokens, one at a time, and words every syntax error with its line.
import { WarpweftError } from '@warpweft/dtype';
import { show } from '@warpweft/dtype/internal';

import { MAX_DEPTH, MAX_OPERANDS, MAX_STATEMENTS } from './limits.js';

/** A keyword is a word after a dot, such as `.entry`, `.f32` or `.L2::128B`; its text leaves the dot out. */
export type TokenKind = 'name' | 'keyword' | 'number' | 'string' | 'punctuation' | 'end';

const NAME = /[A-Za-z_$][\w$]*|%[\w$]+/y;
const KEYWORD = /\.(?!\d+(?:[eE][+-]?\d+)?(?![\w$]))[\w$]+(?:::\w+){0,8}/y;
const NUMBER = /0[xXfFdDbB][\w$]*|(?:\d+\.?\d*|\.\d+)(?:[eE][+-]\d+)?[\w$]*/y;
const STRING = /"[^"\r\n]*"/y;
const PUNCTUATION = /<<|>>|<=|>=|==|!=|&&|\|\||[-+*/%&|^~!<>=?:;,@(){}[\]]/y;
/** What the C preprocessor leaves behind, and ptxas accepts. */
const LINE_MARKER = /#[ \t]*(?:line[ \t]+)?\d/y;
const STRING_OR_COMMENT = /"[^"\n]*"|(?:\/\/|#)[^\n]*|\/\*[^]*?\*\//g;
/** Control characters but the tab, and those that hide or reorder text. */
const UNPRINTABLE = /(?!\t)[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu;
const PATTERNS: readonly (readonly [TokenKind, RegExp])[] = [
  ['name', NAME],
  ['keyword', KEYWORD],
  ['punctuation', PUNCTUATION],
  ['number', NUMBER],
  ['string', STRING],
];

export function invalidPtx(line: number | undefined, message: string): WarpweftError {
  return new WarpweftError('INVALID_PTX', line === undefined ? `PTX: ${message}` : `PTX line ${line}: ${message}`);
}

export class Lexer {
  kind: TokenKind = 'end';
  text = '';
  line = 1;
  /** Where the current token starts in the source. */
  start = 0;
  /** The line and the end of the token before the current one. */
  previousLine = 1;
  private previousEnd = 0;
  private end = 0;
  private depth = 0;
  private statementCount = 0;
  private operandCount = 0;
  private readonly source: string;

  constructor(source: string) {
    this.source = source;
    this.next();
  }

  /** Moves on, and returns the text of the token that was current. */
  next(): string {
    const taken = this.text;
    this.previousLine = this.line;
    this.previousEnd = this.end;
    this.skipBlanks();
    this.scan();
    return taken;
  }

  is(kind: TokenKind): boolean {
    return this.kind === kind;
  }

  at(punctuation: string): boolean {
    return this.text === punctuation && this.kind === 'punctuation';
  }

  atKeyword(keyword: string): boolean {
    return this.text === keyword && this.kind === 'keyword';
  }

  /** Whether the token after the current one is a name. */
  nameFollows(): boolean {
    let position = this.end;
    while (isBlank(this.source[position])) position++;
    NAME.lastIndex = position;
    return NAME.test(this.source) && this.source.slice(position, NAME.lastIndex) !== 'WARP_SZ';
  }

  accept(punctuation: string): boolean {
    const found = this.at(punctuation);
    if (found) this.next();
    return found;
  }

  acceptKeyword(keyword: string): boolean {
    const found = this.atKeyword(keyword);
    if (found) this.next();
    return found;
  }

  /** Missing punctuation belongs to the token before it, so that is the line reported. */
  expect(punctuation: string): void {
    if (!this.accept(punctuation)) throw this.unexpected(`'${punctuation}'`, this.previousLine);
  }

  take(kind: TokenKind, wanted: string): string {
    if (this.kind !== kind) throw this.unexpected(wanted);
    return this.next();
  }

  /** One or more items with commas between them. */
  commaSeparated<T>(parseItem: () => T): T[] {
    const items = [parseItem()];
    while (this.accept(',')) items.push(parseItem());
    return items;
  }

  /** Any number of comma-separated items, then `close`. */
  listUntil<T>(close: string, parseItem: () => T): T[] {
    const items = this.at(close) ? [] : this.nested(() => this.commaSeparated(parseItem));
    this.expect(close);
    return items;
  }

  nested<T>(parseInner: () => T): T {
    if (++this.depth > MAX_DEPTH) throw this.error(`nesting is deeper than the limit of ${MAX_DEPTH} levels`);
    const inner = parseInner();
    this.depth--;
    return inner;
  }

  countStatement(): void {
    this.operandCount = 0;
    this.checkLimit(++this.statementCount, MAX_STATEMENTS, 'statements in a module');
  }

  countOperand(): void {
    this.checkLimit(++this.operandCount, MAX_OPERANDS, 'operands in an instruction');
  }

  checkLimit(count: number, limit: number, what: string): void {
    if (count <= limit) return;
    throw new WarpweftError('LIMIT_EXCEEDED', `PTX line ${this.line}: this is over the limit of ${limit} ${what}`);
  }

  /** The text of the tokens that `consume` moves over: without comments, and safe to send to a terminal. */
  capture(consume: () => void): string {
    const { start } = this;
    consume();
    return this.source
      .slice(start, Math.max(start, this.previousEnd))
      .replace(/\r\n?/g, '\n')
      .replace(STRING_OR_COMMENT, (text) => (text.startsWith('"') ? text.replace(UNPRINTABLE, escapeBytes) : ' '))
      .replaceAll('\f', ' ');
  }

  error(message: string): WarpweftError {
    return invalidPtx(this.line, message);
  }

  unexpected(wanted: string, line = this.is('end') ? this.previousLine : this.line): WarpweftError {
    const found = this.is('end') ? 'the end of the text' : show(this.source.slice(this.start, this.end));
    return invalidPtx(line, `expected ${wanted}, found ${found}`);
  }

  private scan(): void {
    const { source, end: start } = this;
    this.start = start;
    for (const [kind, pattern] of PATTERNS) {
      pattern.lastIndex = start;
      if (!pattern.test(source)) continue;
      this.kind = kind;
      this.end = pattern.lastIndex;
      this.text = source.slice(kind === 'keyword' ? start + 1 : start, this.end);
      // PTX's one predefined constant.
      if (kind === 'name' && this.text === 'WARP_SZ') [this.kind, this.text] = ['number', '32'];
      return;
    }
    if (start < source.length) throw this.error(describeStray(String.fromCodePoint(source.codePointAt(start) ?? 0)));
    this.kind = 'end';
    this.text = '';
  }

  private skipBlanks(): void {
    const { source } = this;
    for (;;) {
      const character = source[this.end];
      if (isBlank(character)) this.skipTo(this.end + 1);
      else if (character === '#' && this.atLineMarker()) this.skipLineComment();
      else if (character !== '/') return;
      else if (source[this.end + 1] === '/') this.skipLineComment();
      else if (source[this.end + 1] === '*') this.skipBlockComment();
      else return;
    }
  }

  private atLineMarker(): boolean {
    LINE_MARKER.lastIndex = this.end;
    return LINE_MARKER.test(this.source);
  }

  private skipLineComment(): void {
    const { source } = this;
    while (this.end < source.length && source[this.end] !== '\n' && source[this.end] !== '\r') this.end++;
  }

  private skipBlockComment(): void {
    const close = this.source.indexOf('*/', this.end + 2);
    if (close < 0) throw this.error('this comment is never closed');
    this.skipTo(close + 2);
  }

  private skipTo(position: number): void {
    for (const { source } = this; this.end < position; this.end++) {
      const character = source[this.end];
      if (character === '\n' || (character === '\r' && source[this.end + 1] !== '\n')) this.line++;
    }
  }
}

function isBlank(character: string | undefined): boolean {
  return character === ' ' || character === '\t' || character === '\n' || character === '\r' || character === '\f';
}

/** As compilers write them in a string: the bytes of its UTF-8, in octal. */
function escapeBytes(character: string): string {
  const octal = (hex: string): string => Number.parseInt(hex, 16).toString(8).padStart(3, '0');
  return encodeURIComponent(character).replace(/%(..)/g, (_, hex: string) => `\\${octal(hex)}`);
}

function describeStray(character: string): string {
  if (character === '"') return 'this string is never closed';
  if (character === '#') return "found '#': run the C preprocessor over this text first";
  const codePoint = (character.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, '0');
  return `unexpected character ${show(character)} (U+${codePoint})`;
}
