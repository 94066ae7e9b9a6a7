import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

import { cpu } from '@warpweft/backend-cpu';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';

import { miniLm } from '../src/minilm/network.js';
import { tokenizer } from '../src/minilm/tokenizer.js';
import { prepare } from '../src/networks/classify.js';
import { load, Weights } from '../src/networks/layers.js';
import { PYTORCH_OUTPUTS } from '../src/networks/pytorch-outputs.js';
import { NETWORKS, seededTensors, seededValues, type NetworkName } from '../src/networks/seeded.js';
import { modelPath } from '../src/upscale/files.js';
import { errorOf, fileOf, inputOf, SMALL, TOLERANCE } from './support/networks.js';

const device = await cpu({ threads: 1 });
afterAll(() => device.close());

test.each(Object.keys(NETWORKS) as NetworkName[])('%s gives what PyTorch gives', async (name) => {
  const seeded = NETWORKS[name]();
  const network = load(device, await fileOf(device, seeded), seeded.build);
  expect(errorOf(await network(inputOf(device, seeded)).read(), PYTORCH_OUTPUTS[name])).toBeLessThan(TOLERANCE);
});

test("a sentence's embedding depends neither on its padding nor on the rest of the batch", async () => {
  const encode = load(device, await fileOf(device, SMALL.minilm), miniLm);
  const embed = (...rows: number[][]) => encode(device.tensor(rows, { dtype: 'int32' })).read();
  const [long, short] = [[...seededValues(SMALL.minilm, 'input')], [5, 9, 2]];
  const alone = [...(await embed(long)), ...(await embed(short))];
  expect(errorOf(await embed(long, [...short, 0, 0, 0, 0]), alone)).toBeLessThan(TOLERANCE);
});

test.each(Object.entries(SMALL))('%s keeps only its constants, and a run only its result', (_, seeded) => {
  const before = device.memory().liveBytes;
  device.scope(() => {
    const weights = new Weights(seededTensors(device, seeded));
    const [network, input] = [device.scope(() => seeded.build(weights)), inputOf(device, seeded)];
    const loaded = device.memory().liveBytes;
    network(input).dispose();
    expect(device.memory().liveBytes).toBe(loaded);
    weights.dispose();
  });
  expect(device.memory().liveBytes).toBe(before);
});

const VOCABULARY = '[PAD] [UNK] [CLS] [SEP] the cafe un ##aff ##able ##a , ! $ 中 u'.replaceAll(' ', '\n');

// The ids are those that transformers' BertTokenizer gives.
test.each([
  ['The  CAFÉ,\tunaffable!', [2, 4, 5, 10, 6, 7, 8, 11, 3]],
  ['una unx $the中中 t\u200bhe', [2, 6, 9, 1, 12, 4, 13, 13, 4, 3]],
  ['', [2, 3]],
])('the tokens of %j', (sentence, ids) => expect(tokenizer(VOCABULARY)(sentence)).toEqual(ids));

test.each([16, 256, 700])('a picture that is %i high is cropped to its middle, and normalised', (height) => {
  // Red rises from left to right, green is full, and blue is empty.
  const width = 2 * height;
  const pixelAt = (x: number) => [Math.round((255 * (x + 0.5)) / width), 255, 0, 255];
  const data = new Uint8Array(4 * width * height).map((_, at) => pixelAt((at >> 2) % width)[at % 4]);
  const values = prepare({ width, height, data });
  const red = (cell: number) => ((cell + 144.5) / 512 - 0.485) / 0.229;
  const expected = [red(0), red(223), (1 - 0.456) / 0.224, -0.406 / 0.225];
  const corners = [0, 224 ** 2 - 1, 224 ** 2, 3 * 224 ** 2 - 1].map((at) => values[at]);
  expect(corners).toEqual(expected.map((value) => expect.closeTo(value, 1.7)));
});

describe('the commands', () => {
  const scratch = mkdtempSync(join(tmpdir(), 'warpweft-networks-'));
  const picture = modelPath('assets', 'fixture.png');
  const run = (name: string, ...args: string[]) => {
    const program = fileURLToPath(new URL(`../dist/${name}/main.js`, import.meta.url));
    return spawnSync(process.execPath, [program, ...args], { cwd: scratch, encoding: 'utf8' });
  };
  beforeAll(async () => {
    for (const [name, seeded] of Object.entries(SMALL))
      writeFileSync(join(scratch, name), await fileOf(device, seeded));
    writeFileSync(join(scratch, 'vocab.txt'), VOCABULARY);
  });
  afterAll(() => rmSync(scratch, { recursive: true }));

  test.each(['resnet', 'mobilenet'])('%s prints five classes', (name) => {
    expect(run(name, name, picture)).toMatchObject({
      status: 0,
      stdout: expect.stringMatching(/( +\d {2}[01]\.\d{4}\n){5}$/),
    });
  });

  test('minilm prints the cosine of two sentences of different lengths', async () => {
    const encode = load(device, await fileOf(device, SMALL.minilm), miniLm);
    const [a, b] = [
      [2, 4, 5, 3],
      [2, 11, 3],
    ].map((ids) => encode(device.tensor([ids], { dtype: 'int32' })).readSync());
    const cosine = a.reduce((sum, value, at) => sum + value * b[at], 0);
    const { stdout } = run('minilm', 'minilm', 'vocab.txt', 'The cafe', '!');
    expect(Number(/similarity (\S+),/.exec(stdout)?.[1])).toBeCloseTo(cosine, 3);
  });

  test("another network's weights get one line of error", () => {
    const stderr = 'resnet: the weights have no bn1.weight, so they are of another network\n';
    expect(run('resnet', 'mobilenet', picture)).toMatchObject({ status: 1, stderr });
  });
});
