// What matmul and the convolutions share: tiles, an epilogue, and bounds that depend on the kernel.
import { accumulatorDType, type DType } from '@warpweft/dtype';
import { isIntegral } from '@warpweft/dtype/internal';
import type { TileConfig } from '@warpweft/gemm';

import { activationsOf, epilogueCases, factorsOf, outDTypesOf } from '../cases/epilogues.js';
import { COMMON_CASES } from '../cases/index.js';
import { around } from '../cases/kernels.js';
import { randomInput } from '../cases/properties.js';
import { requestCases } from '../cases/requests.js';
import { scaleCases } from '../cases/scale.js';
import { planted, scaledBy, subnormal } from '../cases/special-values.js';
import { exactly, within, type Bounds } from '../harness/bounds.js';
import { isAtLeast, type FullProfile } from '../harness/effort.js';
import type { Problem, Variation } from '../harness/problem.js';
import type { Random } from '../harness/random.js';
import type { Expected, OperationRecord, Sizes } from '../harness/record.js';
import { estimateSums, type Contraction, type Estimate } from '../reference/contraction.js';
import { estimateResult, sequentialResult } from '../reference/epilogue.js';
import type { HostArray } from '../reference/host-array.js';

export type Product = Contraction & {
  winogradErrors?(): Float64Array;
  /** Widens the estimate by what a kernel may do to the factors. */
  loosen?(sums: Estimate): Estimate;
};

/** A deeper block of k is one for a processor's cache, and no stage of a pipeline. */
const MAX_STAGED_DEPTH = 128;

/** Nothing is computed twice, or before a kernel needs it. */
export function expectedOfProduct(
  product: Product,
  { bias, addend, scale }: Readonly<Partial<Record<string, HostArray>>>,
  { settings, out }: Problem,
  { strictIeee }: FullProfile,
): Expected {
  const epilogue = { ...settings, bias, addend, scale, outDType: out.dtype };
  let sums: Estimate | undefined, sequential: Bounds | undefined;
  let reordered: Bounds | undefined, winograd: Bounds | undefined;
  const estimate = (errors?: Float64Array): Bounds => {
    sums ??= product.loosen?.(estimateSums(product)) ?? estimateSums(product);
    const result = estimateResult(product, { ...sums, ...(errors && { errors }) }, epilogue, strictIeee);
    return within(result, out.dtype, product.shape);
  };
  return ({ precision, sku }) => {
    if (precision.portableBits || (isIntegral(sku.dtype) && !scale))
      return (sequential ??= exactly(sequentialResult(product, epilogue)));
    return sku.name.includes('winograd')
      ? (winograd ??= estimate(product.winogradErrors?.()))
      : (reordered ??= estimate());
  };
}

/**
 * The first two cross a block's edge on every axis between them. Five blocks of k go round any pipeline's stages, and a
 * convolution gets as many from its taps.
 */
function tileEdges(profile: FullProfile, isMatmul: boolean, dtype: DType, tile: TileConfig): Partial<Sizes>[] {
  const { blockM, blockN, blockK, threadM, threadN } = tile;
  const crossings: Partial<Sizes>[] = [
    { m: blockM + 1, k: (isMatmul && blockK <= MAX_STAGED_DEPTH ? 5 : 1) * blockK + 1 },
    { n: blockN + 1, batch: 2 },
  ];
  if (!isAtLeast(profile, 'light')) return crossings;
  const corners = [0, 1, -1].map((step) => ({ m: blockM + step, n: blockN + step, k: blockK + step }));
  const registers = [
    { m: 1, n: 1, k: 1 },
    { m: threadM + 1, k: blockK + 1 },
    ...[0, 1, -1].map((step) => ({ m: 2 * threadM + step, n: 2 * threadN + step, k: 32 + step })),
  ];
  const isDeep = isAtLeast(profile, 'thorough');
  if (dtype !== 'float32' && !isDeep) return [...crossings, ...registers.slice(0, isMatmul ? 4 : 1)];

  // A convolution may lay its pixels along either side of the tile.
  const [rows, columns] = [
    [threadM, blockM],
    [threadN, blockN],
  ];
  const sides = isMatmul
    ? { m: rows, n: columns, k: [4, blockK] }
    : {
        m: [threadM, threadN, ...(isDeep ? [blockM, blockN] : [])],
        n: isDeep ? [...rows, ...columns] : [threadM, threadN],
        k: [4],
      };
  const alone = Object.entries(sides).flatMap(([axis, sizes]) =>
    [1, ...sizes.flatMap(around)].map((size) => ({ [axis]: size })),
  );
  const remainders = Array.from({ length: Math.max(threadM, threadN) }, (_, index) => ({
    m: threadM + (index % threadM) + 1,
    n: threadN + (index % threadN) + 1,
  }));
  const isFull = isAtLeast(profile, isMatmul ? 'standard' : 'thorough');
  return [...crossings, ...registers, ...alone, ...(isFull ? [...corners, ...remainders] : [corners[0]])];
}

function randomEpilogue(random: Random, { dtype }: Problem, profile: FullProfile): Variation {
  const maybe = <T>(probability: number, value: T): T | undefined => (random.chance(probability) ? value : undefined);
  const outDType = random.chance(0.5) ? dtype : random.pick(outDTypesOf(dtype));
  const biasDType = random.pick([dtype, outDType, accumulatorDType(dtype)]);
  const added = maybe<Variation>(
    0.3,
    random.chance(0.4)
      ? { inPlace: 'addend' }
      : { addend: { ...randomInput(random, dtype), rank: random.integer(0, 5) } },
  );
  const [{ alpha, beta }, activations] = [factorsOf(dtype), activationsOf(profile, dtype)];
  return {
    bias: maybe(0.4, { ...randomInput(random, dtype), dtype: biasDType }),
    ...added,
    settings: {
      outDType,
      alpha: maybe(0.2, alpha),
      beta: added && maybe(0.5, beta),
      activation: maybe(0.4, random.chance(0.5) ? activations.at(0) : random.pick(activations)),
      accumulation: maybe(0.3, 'sequential' as const),
    },
  };
}

function specialEpilogues(profile: FullProfile, dtype: DType, isMatmul: boolean): Variation[] {
  const inputs = [planted(NaN), planted(Infinity)];
  const activations = isMatmul || dtype === 'float32' ? activationsOf(profile, dtype) : [];
  return [
    ...activations.map((activation) => ({ inputs, settings: { activation } })),
    { inputs: [{}, subnormal], settings: { accumulation: 'sequential', outDType: accumulatorDType(dtype) } },
    { bias: planted(NaN), addend: planted(-Infinity), settings: { activation: 'relu' } },
    { inputs: [scaledBy(200), scaledBy(200)] }, // past the range of float16 and float8
  ];
}

type Shared = 'sweeps' | 'edges' | 'scalars' | 'cases' | 'randomOptions' | 'specialValues';

/** The part of a record that every product has. */
export function product(isMatmul: boolean): Pick<OperationRecord, Shared> {
  return {
    sweeps: [['m', 'n', 'k'], ['m'], ['n'], ['k'], ['batch'], ['n', 'k']],
    edges: (profile, dtype, tile) => tileEdges(profile, isMatmul, dtype, tile),
    // prettier-ignore
    scalars: [[2, 3], [-0.5, 3], [1, 0.25], [0.1, 1], [0, 2], [2, 0], [1, 1]].map(([alpha, beta]) => ({
      addend: beta === 0 ? scaledBy(NaN) : {},
      settings: { alpha, beta },
    })),
    cases: [...COMMON_CASES, epilogueCases, scaleCases, requestCases],
    randomOptions: randomEpilogue,
    specialValues: (profile, dtype) =>
      isAtLeast(profile, 'standard') ? specialEpilogues(profile, dtype, isMatmul) : [],
  };
}
