// Fused attention. m is the number of queries, n that of keys, and k the width of a head.
import { attention as call, planAttention } from '@warpweft/attention';
import type { DType } from '@warpweft/dtype';
import type { TileConfig } from '@warpweft/gemm';

import { around } from '../cases/kernels.js';
import { mapped, planted } from '../cases/special-values.js';
import { within } from '../harness/bounds.js';
import { byEffort, isAtLeast, type FullProfile } from '../harness/effort.js';
import type { Fill, OperandDescription } from '../harness/problem.js';
import type { Sizes } from '../harness/record.js';
import { accuracyOf } from '../reference/accuracy.js';
import { attention as attentionOf } from '../reference/attention.js';
import { integerArray } from '../reference/elementwise.js';
import { broadcast, sizeOf, type Shape } from '../reference/host-array.js';
import { define, type Call, type Form } from './rows.js';

interface Layer extends Partial<Sizes> {
  /** Of the queries, and of the keys. */
  readonly heads?: readonly [number, number];
  readonly leading?: Shape;
  readonly valueWidth?: number;
  readonly causal?: boolean;
  readonly scale?: number;
  /** The dtype of keys and values under float32 queries. */
  readonly cache?: DType;
  readonly mask?: OperandDescription;
  readonly q?: Partial<OperandDescription>;
  readonly keys?: Partial<OperandDescription>;
  readonly values?: Partial<OperandDescription>;
}

/** Scores a few units apart, so that a wrong weight shows. */
const sharp = /* @__PURE__ */ mapped((value) => 4 * value);

function attending(dtype: DType, layer: Layer): Call {
  const { batch = 1, m = 5, n = 19, k = 8, heads = [2, 2], valueWidth = k, causal, scale, mask } = layer;
  const [leading, cache] = [layer.leading ?? [batch], dtype === 'float32' ? (layer.cache ?? dtype) : dtype];
  const inputs = {
    q: { dtype, shape: [...leading, heads[0], m, k], domain: sharp, ...layer.q },
    k: { dtype: cache, shape: [...leading, heads[1], n, k], ...layer.keys },
    v: { dtype: cache, shape: [...leading, heads[1], n, valueWidth], ...layer.values },
    ...(mask && { mask }),
  };
  const out = { dtype, shape: [...leading, heads[0], m, valueWidth] };
  return {
    inputs,
    out,
    settings: { causal, scale },
    work: 4 * sizeOf(leading) * heads[0] * m * n * (k + valueWidth + 32),
  };
}

function boolMask(shape: Shape, sees: (index: number) => boolean): OperandDescription {
  return { dtype: 'bool', shape, domain: (array) => integerArray('bool', array.shape, (at) => BigInt(sees(at))) };
}

const scattered = (index: number): boolean => (index * index) % 7 < 3;
const START = { batch: 1, k: 8 };

const FORMS: readonly Form[] = [
  ['smoke', (dtype, sizes) => attending(dtype, { ...sizes, heads: [2, 1], causal: true }), START],
  [
    'smoke',
    (dtype, sizes) => attending(dtype, { ...sizes, m: Math.min(sizes.m, 1), heads: [4, 2] }),
    { ...START, n: 600 },
  ],
  ['light', (dtype, sizes) => attending(dtype, { ...sizes, mask: boolMask([sizes.m, sizes.n], scattered) }), START],
  [
    'light',
    (dtype, sizes) =>
      attending(dtype, {
        ...sizes,
        valueWidth: 5,
        cache: 'float16',
        mask: { dtype, shape: [2, 1, sizes.n], domain: sharp },
      }),
    { k: 8 },
  ],
  ['standard', (dtype, sizes) => attending(dtype, { ...sizes, heads: [1, 1] }), { ...START, m: 33, n: 33, k: 64 }],
  [
    'standard',
    (dtype, sizes) => attending(dtype, { ...sizes, heads: [3, 1], causal: true, cache: 'bfloat16' }),
    { ...START, m: 2, k: 16 },
  ],
];

function attentionEdges(profile: FullProfile, dtype: DType, { blockM, blockN }: TileConfig): Partial<Sizes>[] {
  const crossing = { m: Math.min(blockM, 128) + 1, n: 2 * Math.min(blockN, 256) + 1 };
  const isMain = dtype === 'float32' || isAtLeast(profile, 'thorough');
  if (!isMain || !isAtLeast(profile, 'light')) return [crossing];
  const corners = [{ m: 1, n: 1, k: 1 }, { m: blockM, n: blockN }, { m: 2 * blockM + 1, n: 3 }, { k: 67 }];
  if (!isAtLeast(profile, 'standard')) return [crossing, ...corners];
  return [
    crossing,
    ...corners,
    ...[1, ...around(8), ...around(blockM)].map((m) => ({ m })),
    ...[1, ...around(16), ...around(blockN)].map((n) => ({ n })),
    ...[...around(blockM), ...around(blockN)].map((size) => ({ m: size, n: size })),
    ...[1, 3, 15, 16, 17, 32, 40, 64, 80, 96, 128].map((k) => ({ k })),
  ];
}

/** The rows of keys or values from `first` on hold `value`. */
function from(first: number, value: number): Partial<OperandDescription> {
  const domain: Fill = mapped((own, index, { shape }) => {
    const [rows, width] = shape.slice(-2);
    return Math.floor(index / width) % rows >= first ? value : own;
  });
  return { domain };
}

function masks(dtype: DType, profile: FullProfile): Call[] {
  const [m, n] = [5, 150];
  const floatMask = (hides: (index: number) => boolean, by = -Infinity): OperandDescription => ({
    dtype,
    shape: [m, n],
    domain: mapped((value, index) => (hides(index) ? by : value)),
  });
  // The first query sees nothing, and the second only the last key, after whole blocks of none.
  const isLate = (index: number): boolean => index < 2 * n - 1;
  const unwritten = profile.strictIeee ? NaN : 6e4;
  const layers: Layer[] = [
    { mask: boolMask([m, n], (index) => !isLate(index)) },
    { mask: boolMask([m, n], (index) => index % n < 70), keys: from(70, unwritten), values: from(70, 6e4) },
    { m: 9, n: 4, heads: [2, 1], causal: true }, // five queries come before every key
    { mask: floatMask(isLate) },
    { mask: floatMask((index) => index % n > 40, dtype === 'float16' ? -65504 : -3.38e38) },
    { mask: boolMask([], () => false) },
    { mask: boolMask([m, 1], scattered) },
    { m: 1, n: 700, mask: boolMask([700], (index) => index > 650) },
    { m: 1, n: 700, mask: boolMask([2, 1, 700], (index) => index < 20) },
    { batch: 2, heads: [4, 2], causal: true, mask: boolMask([2, 1, 1, n], scattered) },
    { batch: 2, heads: [4, 2], mask: { dtype, shape: [2, 4, m, n], domain: sharp } },
    { m: 40, n: 40, causal: true, keys: from(39, unwritten), values: from(39, 6e4) },
    { mask: { dtype: 'float32', shape: [m, n], domain: sharp } },
  ];
  return layers.slice(0, byEffort(profile, 3, Infinity)).map((layer) => attending(dtype, { m, n, ...layer }));
}

function layers(dtype: DType, profile: FullProfile): Call[] {
  const slice = { arrangement: 'padded' } as const;
  const rising = mapped((value, index) => Math.floor(index / 8) / 16 + value / 4);
  const all: Layer[] = [
    ...[1, 2, 3, 70].map((m) => ({ m, n: 70 + m, heads: [6, 2] as const, causal: true, keys: slice, values: slice })),
    { leading: [], heads: [1, 1] },
    { leading: [2, 1, 3], heads: [2, 1] },
    { m: 1, n: 130, k: 64, heads: [14, 2], cache: 'float16', causal: true },
    { m: 1, n: 33, heads: [33, 1], cache: 'bfloat16' },
    { m: 1, n: byEffort(profile, 0, 2100, 9001), heads: [4, 1] },
    { valueWidth: 1 },
    { k: 0, valueWidth: 3 },
    { batch: 3, keys: { shape: [2, 19, 8] }, values: { shape: [1, 2, 19, 8] } },
    { batch: 3, q: { shape: [2, 5, 8] }, keys: { dtype: dtype === 'float32' ? 'bfloat16' : dtype } },
    { k: 3, valueWidth: 70 },
    { k: 256, m: 3, heads: [1, 1] },
    { n: 300, heads: [1, 1], q: { domain: mapped((value) => 1 + value / 4) }, keys: { domain: rising } },
    { n: 90, q: { domain: mapped((value) => 200 * value) } }, // scores past the range of exp
    { n: 90, q: { domain: mapped(() => 20) }, keys: { domain: mapped((value) => value / 32 - 4) } },
  ];
  return all.map((layer) => attending(dtype, layer));
}

export const attention = define({
  name: 'attention',
  parameters: ['q', 'k', 'v'],
  call,
  plan: planAttention,
  forms: FORMS,
  edges: attentionEdges,
  emptyAxes: ['batch', 'm', 'n'],
  examples: { masks: ['smoke', masks], layers: ['light', layers] },
  scalars: [0.5, -0.25, 0, 1].map((scale) => ({ settings: { scale } })),
  specialValues: () => [NaN, Infinity].map((value) => ({ inputs: [{}, {}, planted(value)] })),
  reference: ({ q, k, v, mask }, { settings, out }, { strictIeee }) => {
    const { scale = (q.shape[q.shape.length - 1] || 1) ** -0.5, causal = false } = settings as Layer;
    const [queries, keys, values] = [q, k, v].map((array) =>
      broadcast(array, [...out.shape.slice(0, -3), ...array.shape.slice(-3)]),
    );
    const result = attentionOf(
      { q: queries, k: keys, v: values, mask },
      { scale, causal },
      accuracyOf(q.dtype, strictIeee),
    );
    return within(result, q.dtype, out.shape);
  },
  refusals: (zeros) => {
    const [q, kv] = [zeros([4, 2, 8]), zeros([2, 3, 8])];
    return [
      ['SHAPE_MISMATCH', 'key heads that do not divide', () => call(q, zeros([3, 3, 8]), zeros([3, 3, 8]))],
      ['SHAPE_MISMATCH', 'widths that differ', () => call(q, zeros([2, 3, 4]), kv)],
      ['SHAPE_MISMATCH', 'more values than keys', () => call(q, kv, zeros([2, 4, 8]))],
      ['SHAPE_MISMATCH', 'a mask that does not broadcast', () => call(q, kv, kv, { mask: zeros([3, 2], 'bool') })],
      ['DTYPE_MISMATCH', 'keys wider than the queries', () => call(zeros([4, 2, 8], 'float16'), kv, kv)],
    ];
  },
});
