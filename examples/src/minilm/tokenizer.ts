// The tokenizer of an uncased BERT: words, and then the longest pieces of each that the vocabulary has.

const MAX_TOKENS = 256;
const MAX_WORD_LENGTH = 100;

/** Punctuation, ASCII's symbols and Chinese characters are words by themselves. */
const SINGLE = '\\p{P}$+<=>^`|~\\p{Unified_Ideograph}';
const WORD = new RegExp(`[${SINGLE}]|[^\\s${SINGLE}]+`, 'gu');
/** Accents, and control characters that are not white space. */
const DROPPED = /\p{Mn}|(?![\t\n\r])[\p{Cc}\p{Cf}\uFFFD]/gu;

/** `vocabulary` is the text of vocab.txt, which has one token on each line. */
export function tokenizer(vocabulary: string): (sentence: string) => number[] {
  const ids = new Map(vocabulary.split(/\r?\n/).map((token, id) => [token, id]));
  const [first, last, unknown] = ['[CLS]', '[SEP]', '[UNK]'].map((token) => {
    const id = ids.get(token);
    if (id === undefined) throw new Error(`the vocabulary has no ${token}, so it is not BERT's`);
    return id;
  });

  function piecesOf(word: string): number[] {
    if (word.length > MAX_WORD_LENGTH) return [unknown];
    const pieces = [];
    for (let start = 0, end = word.length; start < word.length;) {
      const id = ids.get((start > 0 ? '##' : '') + word.slice(start, end));
      if (id !== undefined) {
        pieces.push(id);
        [start, end] = [end, word.length];
      } else if (--end === start) return [unknown];
    }
    return pieces;
  }

  return (sentence) => {
    const words = sentence.toLowerCase().normalize('NFD').replace(DROPPED, '').match(WORD) ?? [];
    return [first, ...words.flatMap(piecesOf).slice(0, MAX_TOKENS - 2), last];
  };
}
