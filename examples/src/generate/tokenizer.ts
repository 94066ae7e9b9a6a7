// The two kinds of vocabulary that Llamas have. Both start from single characters, and join the best pair of neighbours
// until none is left. SentencePiece scores the joined piece, and byte-level BPE ranks the pair.
import type { Metadata } from './settings.js';

export interface Tokenizer {
  encode(text: string): number[];
  /** A token's share of the text in UTF-8, which may end within a character. */
  bytesOf(token: number): Uint8Array;
  /** Whether the model has finished its text, or its turn. */
  isEnd(token: number): boolean;
}

/** Between text and the vocabulary's pieces. */
interface Spelling {
  readonly startsWithBos: boolean;
  split(text: string): string[];
  bytesOf(piece: string): Uint8Array;
}

const TOKEN_TYPES = { unknown: 2, control: 3, userDefined: 4 };
const END_PIECES = ['<|eot_id|>', '<|eom_id|>', '<|end_of_text|>', '<|im_end|>', '<|endoftext|>', '<|end|>'];

const utf8 = (text: string): Uint8Array => new TextEncoder().encode(text);

/** A pair without a rank is never joined. Of equals, the first is. */
function merge(word: string, rankOf: (left: string, right: string) => number | undefined): string[] {
  const pieces = [...word];
  const rankAt = (at: number): number =>
    (at + 1 < pieces.length ? rankOf(pieces[at], pieces[at + 1]) : undefined) ?? Infinity;
  const ranks = pieces.map((_, at) => rankAt(at));
  for (;;) {
    let best = 0;
    for (let at = 1; at < ranks.length; at++) if (ranks[at] < ranks[best]) best = at;
    if (!(ranks[best] < Infinity)) return pieces;
    pieces.splice(best, 2, pieces[best] + pieces[best + 1]);
    ranks.splice(best, 2, rankAt(best));
    if (best > 0) ranks[best - 1] = rankAt(best - 1);
  }
}

/** Spaces are written ▁, and a character that the vocabulary lacks is spelled in bytes, as <0xE2>. */
function sentencePiece(field: (key: string) => unknown, ids: ReadonlyMap<string, number>): Spelling {
  const scores = field('scores') as ArrayLike<number> | undefined;
  const prefix = field('add_space_prefix') === false ? '' : ' ';
  const rankOf = (left: string, right: string): number | undefined => {
    const id = ids.get(left + right);
    return id === undefined ? undefined : -(scores?.[id] ?? 0);
  };
  const inBytes = (piece: string): string[] =>
    Array.from(utf8(piece), (byte) => `<0x${byte.toString(16).toUpperCase().padStart(2, '0')}>`);
  return {
    startsWithBos: true,
    split: (text) =>
      merge((prefix + text).replaceAll(' ', '▁'), rankOf).flatMap((piece) => (ids.has(piece) ? piece : inBytes(piece))),
    bytesOf: (piece) =>
      /^<0x[0-9A-F]{2}>$/.test(piece) ? Uint8Array.of(Number(piece.slice(1, -1))) : utf8(piece.replaceAll('▁', ' ')),
  };
}

/** The patterns that cut text into words, one after the other, by the names in tokenizer.ggml.pre. */
const GPT2 = /'(?:[stmd]|re|ve|ll)| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+/gu;
const LLAMA3 =
  /'(?:[stmd]|re|ve|ll)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+/giu;
const [UPPER, LOWER] = [String.raw`[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]`, String.raw`[\p{Ll}\p{Lm}\p{Lo}\p{M}]`];
const TEKKEN = new RegExp(
  String.raw`[^\r\n\p{L}\p{N}]?${UPPER}*${LOWER}+|[^\r\n\p{L}\p{N}]?${UPPER}+${LOWER}*|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+`,
  'gu',
);
const WORD_PATTERNS = new Map([
  ...['llama-bpe', 'llama3', 'llama-v3', 'falcon3'].map((name): [string, RegExp[]] => [name, [LLAMA3]]),
  ['tekken', [TEKKEN]],
  ['smollm', [/\p{N}|\P{N}+/gu, GPT2]],
  ['gpt-2', [GPT2]],
]);

/** Each byte is written as a visible character: itself if it is one, and otherwise the next from U+0100 on. */
function byteLevel(field: (key: string) => unknown, ids: ReadonlyMap<string, number>): Spelling {
  const name = (field('pre') ?? 'not named') as string;
  const patterns = WORD_PATTERNS.get(name);
  if (!patterns)
    throw new Error(`the pre-tokeniser is ${name}, and not one of ${[...WORD_PATTERNS.keys()].join(', ')}`);
  // The newer vocabularies take a word that they have whole, whatever its merges would give.
  const isNewer = !patterns.includes(GPT2);
  const ranks = new Map(((field('merges') ?? []) as string[]).map((pair, rank) => [pair, rank]));
  let spare = 0x100;
  const letters = Array.from({ length: 256 }, (_, byte) =>
    String.fromCodePoint(/[!-~¡-¬®-ÿ]/.test(String.fromCodePoint(byte)) ? byte : spare++),
  );
  return {
    startsWithBos: isNewer,
    split: (text) =>
      patterns
        .reduce((words, pattern) => words.flatMap((word) => word.match(pattern) ?? []), [text])
        .map((word) => Array.from(utf8(word), (byte) => letters[byte]).join(''))
        .flatMap((word) =>
          isNewer && ids.has(word) ? word : merge(word, (left, right) => ranks.get(`${left} ${right}`)),
        ),
    bytesOf: (piece) => Uint8Array.from(piece, (letter) => letters.indexOf(letter)),
  };
}

/** A special token that is typed in the text, such as <|eot_id|>, is taken as that token. */
export function tokenizerOf(metadata: Metadata): Tokenizer {
  const field = (key: string): unknown => metadata[`tokenizer.ggml.${key}`];
  const [kind, pieces] = [field('model') as string | undefined, field('tokens') as string[] | undefined];
  if (!kind || !pieces) throw new Error('the model has no vocabulary');
  if (kind !== 'llama' && kind !== 'gpt2')
    throw new Error(`the vocabulary is of the kind ${kind}, and not llama (SentencePiece) or gpt2 (byte-level BPE)`);
  const ids = new Map(pieces.map((piece, id) => [piece, id]));
  const spelling = (kind === 'llama' ? sentencePiece : byteLevel)(field, ids);

  const types = (field('token_type') ?? []) as ArrayLike<number>;
  const special = pieces.filter((piece, id) => piece && Object.values(TOKEN_TYPES).includes(types[id]));
  const escaped = special.sort((a, b) => b.length - a.length).map((piece) => piece.replace(/\W/g, '\\$&'));
  const aroundSpecial = new RegExp(`(${escaped.join('|') || '(?!)'})`);
  const idOf = (piece: string): number => {
    const id = ids.get(piece);
    if (id === undefined) throw new Error(`the vocabulary cannot spell the text: it lacks ${JSON.stringify(piece)}`);
    return id;
  };
  const start = (field('add_bos_token') ?? spelling.startsWithBos) ? [(field('bos_token_id') ?? 1) as number] : [];
  const ends = [field('eos_token_id') ?? 2, field('eot_token_id'), ...END_PIECES.map((piece) => ids.get(piece))];

  return {
    encode(text) {
      const parts = text.split(aroundSpecial);
      const tokens = parts.flatMap((part, at) => (at % 2 === 1 ? part : part ? spelling.split(part) : [])).map(idOf);
      return tokens[0] === start[0] ? tokens : [...start, ...tokens];
    },
    bytesOf(token) {
      if (types[token] === TOKEN_TYPES.userDefined) return utf8(pieces[token]);
      return spelling.bytesOf(types[token] === TOKEN_TYPES.control ? '' : pieces[token]);
    },
    isEnd: (token) => ends.includes(token),
  };
}
