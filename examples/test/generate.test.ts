import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

import { cpu } from '@warpweft/backend-cpu';
import { afterAll, describe, expect, onTestFinished, test } from 'vitest';

import { complete } from '../src/generate/complete.js';
import { LLAMA_CPP_LOGITS } from '../src/generate/llama-cpp-logits.js';
import { RUNS, type SeededLlama } from '../src/generate/seeded.js';
import { tokenizerOf } from '../src/generate/tokenizer.js';
import { llamaFile, logitsOf } from './support/llama.js';
import { errorOf } from './support/networks.js';

const device = await cpu({ threads: 1 });
afterAll(() => device.close());

// The cache is in float16, as llama.cpp's is, which also rounds its queries and probabilities so.
test.each([
  ['plain', 0],
  ['plain', 4],
  ['extras', 4],
  ['long', 0],
] as const)("the %s run gives llama.cpp's logits, with %i tokens one at a time", async (name, steps) => {
  expect(errorOf(await logitsOf(device, name, true, steps), LLAMA_CPP_LOGITS[name])).toBeLessThan(2e-3);
});

test.each(['plain', 'extras'] as const)(
  'in Q4_K_M, the %s run is off by no more than 8-bit inputs explain',
  async (name) => {
    expect(errorOf(await logitsOf(device, name, false, 4), LLAMA_CPP_LOGITS[name])).toBeLessThan(0.06);
  },
);

describe('completing a text', () => {
  // With four blocks to a row, no two tokens share an embedding, so each is followed by the next.
  const model = { ...RUNS.plain.model, width: 1024, hidden: 256, depth: 1, kvHeads: 1 };
  const pieces = ['<unk>', '<s>', '</s>', '▁', 'a', '▁b', '<0xC3>', '<0xA9>', 'c', '<|eot_id|>', 'd'];
  const vocabulary = {
    'tokenizer.ggml.tokens': pieces,
    'tokenizer.ggml.token_type': Int32Array.of(2, 3, 3, 1, 1, 1, 6, 6, 1, 3, 1),
  };
  const fileWith = (metadata: SeededLlama['metadata'] = {}) =>
    llamaFile({ ...model, vocabulary: pieces.length, metadata: { ...vocabulary, ...metadata } });

  test.each([
    ['at the end of a turn', 20, {}, ['a', ' b', '', 'é', 'c']],
    ['after the tokens asked for', 1, {}, ['a', ' b']],
    ['where the context is full', 20, { 'llama.context_length': 6n }, ['a', ' b', '', 'é']],
  ])('streams whole characters, and stops %s', async (_, most, metadata, expected) => {
    const written: string[] = [];
    await complete(device, fileWith(metadata), 'a', most, (text) => written.push(text));
    expect(written).toEqual(expected);
  });

  test.each([
    [{ 'general.architecture': 'qwen2' }, 'architecture is qwen2'],
    [{ 'llama.expert_count': 8n }, 'mixture of experts'],
    [{ 'llama.rope.scaling.type': 'yarn' }, 'rope scaling is yarn'],
    [{ 'llama.attention.head_count': Int32Array.of(8) }, 'head_count is not one number'],
    [{ 'llama.context_length': 3n }, 'the prompt has 3 tokens'],
    [{ 'tokenizer.ggml.model': 'bert' }, 'of the kind bert'],
    [{ 'tokenizer.ggml.model': 'gpt2', 'tokenizer.ggml.pre': 'chameleon' }, 'pre-tokeniser is chameleon'],
  ])('refuses case %# before it loads a weight', async (metadata, cause) => {
    await using own = await cpu({ threads: 1 });
    const file = llamaFile({ ...RUNS.plain.model, depth: 0, metadata: { ...vocabulary, ...metadata } });
    await expect(complete(own, file, 'a', 1, () => undefined)).rejects.toThrow(cause);
    expect(own.memory().liveBytes).toBe(0);
  });

  test('the command prints the text, and the rates apart from it', () => {
    const folder = mkdtempSync(join(tmpdir(), 'warpweft-generate-'));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    writeFileSync(join(folder, 'model.gguf'), fileWith());
    const main = join(import.meta.dirname, '../dist/generate/main.js');
    const run = (...args: string[]) => spawnSync(process.execPath, [main, ...args], { cwd: folder, encoding: 'utf8' });
    expect(run('model.gguf', 'a', '--tokens', '3')).toMatchObject({
      status: 0,
      stdout: 'a bé\n',
      stderr: expect.stringMatching(/^3 in at [\d.]+ tokens\/s .* 2 more at [\d.]+ tokens\/s/),
    });
    expect(run('model.gguf', 'a', '--tokens', '0')).toMatchObject({ status: 2, stdout: '' });
  });
});

describe('the tokeniser', () => {
  function speller(fields: Record<string, unknown> & { tokens: string[] }) {
    const metadata = Object.entries(fields).map(([key, value]) => [`tokenizer.ggml.${key}`, value]);
    const tokenizer = tokenizerOf(Object.fromEntries(metadata));
    return (text: string) => {
      const tokens = tokenizer.encode(text);
      return [
        tokens.map((token) => fields.tokens[token]).join(' '),
        String(Buffer.concat(tokens.map(tokenizer.bytesOf))),
      ];
    };
  }

  const sentencePiece = speller({
    model: 'llama',
    tokens: ['<unk>', '<s>', '</s>', '<0xC3>', '<0xA9>', '▁', 'a', 'b', 'ab', '▁a', 'aa', '▁ab'],
    scores: [0, 0, 0, 0, 0, -9, -9, -9, -1, -3, -2, -4],
    token_type: [2, 3, 3, 6, 6],
  });

  test.each([
    ['', '<s>', ''],
    ['ab aab', '<s> ▁ab ▁a ab', ' ab aab'],
    ['aaa', '<s> ▁ aa a', ' aaa'],
    ['é', '<s> ▁ <0xC3> <0xA9>', ' é'],
    ['<s>a</s>b', '<s> ▁a </s> ▁ b', ' a b'],
  ])('SentencePiece spells %j', (text, ...expected) => expect(sentencePiece(text)).toEqual(expected));

  test('a character that cannot be spelled is refused', () => expect(() => sentencePiece('z')).toThrow('<0x7A>'));

  const bytePairs = {
    model: 'gpt2',
    tokens: ['<|bos|>', ...'abAĠĊÃ©1', 'ab', 'Ġa', 'ba', 'aA', '11', '1111', 'Ã©'],
    merges: ['a b', 'Ġ a', 'a A', '1 1', '11 11', 'Ã ©'],
    token_type: [3],
    bos_token_id: 0,
  };

  test.each([
    ['gpt-2', 'ba ab aé\n', 'b a Ġ ab Ġa Ã© Ċ'],
    ['gpt-2', '1111', '1111'],
    ['smollm', '11 a', '1 1 Ġa'],
    ['llama-bpe', '1111ba', '<|bos|> 11 1 1 ba'],
    ['llama-bpe', 'aA', '<|bos|> aA'],
    ['tekken', 'aA11', '<|bos|> a A 1 1'],
  ])('byte-level BPE under %s spells %j', (pre, text, pieces) =>
    expect(speller({ ...bytePairs, pre })(text)).toEqual([pieces, text]),
  );
});
