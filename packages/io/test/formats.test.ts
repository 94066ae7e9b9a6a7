// Files as their own libraries save them.
import { referenceDevice } from '@warpweft/conformance';
import { dequantize, QuantizedMatrix } from '@warpweft/quant';
import { describe, expect, test } from 'vitest';

import { loadTensors } from '../src/index.js';
import { contentsOf, device, expectRefusal, fixture, fixtures, folderWith, ggufFile, INDEX, load } from './samples.js';
import { model, npyHeader, pathOf, text, u32, u64 } from './samples.js';

const FIRST_PART = 'split-00001-of-00003.gguf';

test.each([
  'stored.npz',
  'deflated.npz',
  'piped.npz',
  'zip64.npz',
  'model.safetensors',
  INDEX,
  'model.gguf',
  'aligned.gguf',
  FIRST_PART,
])('%s', async (name) => {
  expect(await load(pathOf(name))).toEqual(model);
  const names = ['__proto__', 'weight'];
  expect([...(await load(pathOf(name), { names }))]).toEqual(names.map((key) => [key, model.get(key)]));
  expect((await load(pathOf(name), { names: [] })).size).toBe(0);
  await expectRefusal(pathOf(name), 'INVALID_ARGUMENT', "there is no tensor 'w'; the file has [", { names: ['w'] });
});

test.each([
  ['weight.npy', {}],
  ['nothing.npz', {}],
  ['model.safetensors', { format: 'np' }],
  [INDEX, { total_size: 40 }],
])('the metadata of %s', async (name, expected) => {
  expect((await loadTensors(device, pathOf(name))).metadata).toEqual(expected);
});

describe('NumPy', () => {
  test('the array of a .npy file is arr_0', async () => {
    expect([...(await load(fixture('weight.npy')))]).toEqual([['arr_0', model.get('weight')]]);
  });

  test('an array of strings spoils only itself', async () => {
    await expectRefusal(fixture('oddities.npz'), 'UNSUPPORTED_DTYPE', "array 'labels': the file's dtype '<U3'");
    expect(Object.fromEntries(await load(fixture('oddities.npz'), { names: ['arr_0', 'scalar', 'empty'] }))).toEqual({
      arr_0: { ...model.get('weight'), dtype: 'float64' },
      scalar: { dtype: 'int8', shape: [], values: [5] },
      empty: { dtype: 'float32', shape: [0, 3], values: [] },
    });
  });

  // A piece has 2^17 of these: so several columns, and part of one.
  test.each([[[500, 7, 100]], [[2 ** 17 + 5, 2, 1]]])('Fortran order in pieces, converted: %j', async (shape) => {
    const [rows, columns, layers] = shape;
    const stored = Float64Array.from({ length: rows * columns * layers }, (_, index) => index);
    const file = Buffer.concat([npyHeader('>f8', shape, true), Buffer.from(stored.buffer).swap64()]);
    const expected = Float32Array.from(stored, (_, index) => {
      const [row, column] = [Math.floor(index / layers / columns), Math.floor(index / layers) % columns];
      return row + rows * (column + columns * (index % layers));
    });
    const { tensors } = await loadTensors(device, file, { dtype: 'float32' });
    expect(Buffer.from(expected.buffer).equals(await tensors.tensor('arr_0').readBytes())).toBe(true);
  });
});

describe('an index', () => {
  const shard = fixture('model.safetensors');
  const indexOf = (path: unknown) => JSON.stringify({ weight_map: { weight: path } });

  test('needs only the shards that hold the names', async () => {
    const { 'model-00002-of-00002.safetensors': gone, ...rest } = fixtures();
    const path = folderWith(rest)(INDEX);
    expect(gone).toBeDefined();
    expect((await load(path, { names: ['weight'] })).get('weight')).toEqual(model.get('weight'));
    await expectRefusal(path, 'INVALID_FILE', '00002.safetensors: the file cannot be read: no such file');
  });

  test('may start with a byte order mark, and name a shard in a folder below', async () => {
    const path = folderWith({ i: `\ufeff\r\n${indexOf('./a b/c#d')}`, 'a b/c#d': shard })('i');
    expect([...(await load(path))]).toEqual([['weight', model.get('weight')]]);
  });

  test.each([
    '../s',
    'a/../../s',
    '/s',
    '//s',
    '..\\s',
    'C:s',
    'file:s',
    '%2e%2e/s',
    '..%2Fs',
    '.. /s',
    '.\t./s',
    's\0',
    '',
    '.',
  ])('cannot name %j', (path) =>
    expectRefusal(folderWith({ 'in/i': indexOf(path), s: shard })('in/i'), 'INVALID_FILE', "inside the index's folder"),
  );

  test.each([
    ['not a .safetensors file: it is text', indexOf('i')],
    ["the shard of tensor 'weight' is 3", indexOf(3)],
    ["puts tensor 'w' in 's', which lacks it", '{"weight_map": {"w": "s"}}'],
    ['has no weight_map', '{"model_type": "llama"}'],
    ['metadata is [], not an object', '{"weight_map": {}, "metadata": []}'],
    ['the index is not JSON', indexOf('s').slice(0, -2)],
  ])('%s', (cause, i) => expectRefusal(folderWith({ i, s: shard })('i'), 'INVALID_FILE', cause));

  test('has no folder when it is given as bytes', () =>
    expectRefusal(fixture(INDEX), 'INVALID_ARGUMENT', 'its path or its URL'));
});

describe('GGUF', () => {
  test.each(['model.gguf', 'big-endian.gguf'])('every type of value in %s', async (name) => {
    const { metadata } = await loadTensors(device, fixture(name), { names: [] });
    expect(Object.getPrototypeOf(metadata)).toBe(Object.prototype);
    expect(Object.entries(metadata)).toEqual([
      ['general.architecture', 'test'],
      ...Object.entries({ uint8: 255, int8: -128, uint16: 65535, int16: -2, uint32: 2 ** 32 - 1, int32: -3 }),
      ...Object.entries({ float32: 0.5, float64: 0.1, bool: true, uint64: 2 ** 53 - 1, int64: -(2n ** 53n) }),
      ['string', '\ufeff层'],
      ['__proto__', ['a', '', '\ufeff']],
      ['nested', [[1, 2], [3]]],
    ]);
  });

  test('version 2, with a vocabulary that is read in several steps', async () => {
    const tokens = Array.from({ length: 20_000 }, (_, index) => `▁token${index}`);
    const key = [text('tokens'), u32(9), u32(8), u64(tokens.length), Buffer.concat(tokens.map(text))];
    const path = folderWith({ f: ggufFile([key], [['t', [2], 24, 0]], Buffer.of(3, 4), 2) })('f');
    const { tensors, metadata } = await loadTensors(device, path);
    expect({ metadata, values: [...(await tensors.tensor('t').read())] }).toEqual({
      metadata: { tokens },
      values: [3, 4],
    });
  });

  test.each(['float64', 'float32', 'float16', 'bfloat16', 'int8', 'int16', 'int32', 'int64'])('%s', async (dtype) => {
    const values = dtype === 'int64' ? [1n, -2n, 3n] : [1, -2, 3];
    expect((await load(fixture('types.gguf'), { names: [dtype] })).get(dtype)).toEqual({
      dtype,
      shape: [1, 3],
      values,
    });
  });

  /** Compares what `name` loads as, joined, with what gguf-py makes of it. */
  async function matricesOf(name: string) {
    const { tensors } = await loadTensors(await referenceDevice(), pathOf('types.gguf'), {
      names: [name],
      dtype: 'float16',
    });
    const matrices = [...tensors.values()].filter((matrix) => matrix instanceof QuantizedMatrix);
    const values = (await Promise.all(matrices.map((matrix) => contentsOf(dequantize(matrix))))).flatMap(
      (each) => each.values,
    );
    const expected = (await load(fixture('dequantized.npz'), { names: [name] })).get(name)!;
    expect(values.map((value) => Number(value) + 0)).toEqual(expected.values.map((value) => Number(value) + 0));
    return [...tensors.keys()].map((key, index) => [key, matrices[index].format, matrices[index].shape]);
  }

  test.each(['q4_0', 'q4_1', 'q5_0', 'q5_1', 'q8_0', 'q2_K', 'q3_K', 'q4_K', 'q5_K', 'q6_K'])('%s', async (format) => {
    expect(await matricesOf(format)).toEqual([[format, format, [2, format.endsWith('K') ? 256 : 64]]]);
  });

  test('one quantised axis is a row, and three are a matrix for each expert', async () => {
    expect(await matricesOf('row')).toEqual([['row', 'q8_0', [1, 32]]]);
    expect(await matricesOf('experts')).toEqual([0, 1].map((expert) => [`experts.${expert}`, 'q4_0', [3, 32]]));
    const { tensors } = await loadTensors(await referenceDevice(), pathOf('types.gguf'), { names: ['experts.1'] });
    expect([...tensors.keys()]).toEqual(['experts.1']);
  });

  test('another format is refused by name', () =>
    expectRefusal(pathOf('types.gguf'), 'UNSUPPORTED_DTYPE', "tensor 'foreign' is in the format iq4_nl"));

  test('a big-endian file gives its plain tensors', async () => {
    expect(await load(pathOf('big-endian.gguf'), { names: [...model.keys()] })).toEqual(model);
    await expectRefusal(pathOf('big-endian.gguf'), 'UNSUPPORTED_DTYPE', "'q' is in the format q8_0, whose byte order");
  });

  test('a later part of a split model gives its own tensors', async () => {
    expect([...(await load(pathOf('split-00003-of-00003.gguf'))).keys()]).toEqual(['__proto__']);
  });

  test.each([
    ['its name must end in -00001-of-00003.gguf', 'renamed', { renamed: fixture(FIRST_PART) }],
    ['part 2 of 3', FIRST_PART, { 'split-00002-of-00003.gguf': fixture('split-00003-of-00003.gguf') }],
    ['not a GGUF file: it is a .npy file', FIRST_PART, { 'split-00003-of-00003.gguf': fixture('weight.npy') }],
  ])('a split model: %s', (cause, name, files) =>
    expectRefusal(folderWith({ ...fixtures(), ...files })(name), 'INVALID_FILE', cause),
  );
});
