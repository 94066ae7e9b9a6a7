// A race may spoil one element in one run of hundreds. So these products run many times, and every element of every
// run counts. Their operands are small whole numbers, whose sums are exact in any order.
import { accumulatorDType, type DType } from '@warpweft/dtype';
import { planMatmul } from '@warpweft/gemm';
import { gather, maximum, minimum } from '@warpweft/ops';
import type { Device, Tensor } from '@warpweft/tensor';

import { randomSource } from '../workloads/operands.js';

export interface Product {
  readonly dtype: 'float32' | 'float16' | 'bfloat16' | 'int8';
  readonly sizes: readonly [m: number, n: number, k: number];
  /** A pattern for the kernels to run besides the default. */
  readonly kernels?: string;
}

/** A product runs in batches of `runs`, until `milliseconds` have passed. */
export interface Repeats {
  readonly runs: number;
  readonly milliseconds: number;
}

export interface Factors {
  readonly a: Tensor;
  readonly b: Tensor;
}

interface WholeNumbers {
  /** By whether `a` and `b` are stored as they are (N) or transposed (T). */
  readonly layouts: Readonly<Record<'NN' | 'NT' | 'TN' | 'TT', Factors>>;
  /** Says which element of the result is wrong, if any is. */
  readonly check: (values: ArrayLike<number>) => string | undefined;
}

/** Rows of `a` and columns of `b` repeat, so the host has few sums to work out. Primes, so no tile is like the next. */
const [ROW_PERIOD, COLUMN_PERIOD] = [61, 67];
/** Above every sum, so an element that a run leaves unwritten shows. */
const UNWRITTEN = 2 ** 30;

export function describeProduct({ dtype, sizes }: Product): string {
  return `${dtype} ${sizes.join('×')}`;
}

export function wholeNumbers(device: Device, { dtype, sizes: [m, n, k] }: Product): WholeNumbers {
  const linesOf = (count: number, period: number): { values: Int32Array; dense: Tensor; transposed: Tensor } => {
    const random = randomSource(period);
    const values = new Int32Array(period * k).map(() => Math.floor(7 * random()) - 3);
    const picks = Array.from({ length: count }, (_, line) => line % period);
    const dense = gather(device.tensor(values, { shape: [period, k], dtype }), picks);
    return { values, dense, transposed: dense.transpose().copy() };
  };
  const [rows, columns] = [linesOf(m, ROW_PERIOD), linesOf(n, COLUMN_PERIOD)];
  const sums = new Int32Array(ROW_PERIOD * COLUMN_PERIOD).map((_, at) => {
    const [row, column] = [Math.floor(at / COLUMN_PERIOD) * k, (at % COLUMN_PERIOD) * k];
    let sum = 0;
    for (let depth = 0; depth < k; depth++) sum += rows.values[row + depth] * columns.values[column + depth];
    return sum;
  });
  const [aN, aT, bN, bT] = [rows.dense, rows.transposed.transpose(), columns.transposed, columns.dense.transpose()];
  return {
    layouts: { NN: { a: aN, b: bN }, NT: { a: aN, b: bT }, TN: { a: aT, b: bN }, TT: { a: aT, b: bT } },
    check(values) {
      for (let row = 0; row < m; row++) {
        for (let column = 0; column < n; column++) {
          const [value, sum] = [
            values[row * n + column],
            sums[(row % ROW_PERIOD) * COLUMN_PERIOD + (column % COLUMN_PERIOD)],
          ];
          if (value !== sum) return `element [${row}, ${column}] was ${value}, not ${sum}`;
        }
      }
      return undefined;
    },
  };
}

/** The GPU keeps each element's least and greatest value, so only two results cross the bus. */
export async function repeatProduct(
  factors: Factors,
  sku: string,
  check: WholeNumbers['check'],
  repeats: Repeats,
): Promise<{ runs: number; fault?: string }> {
  const { device, dtype } = factors.a;
  const outDType = accumulatorDType(dtype) as 'float32' | 'int32';
  const plan = planMatmul(device, { ...factors, outDType, sku });
  const [unwritten, out, least, greatest] = device.scope(() => {
    const filled = device.tensor([UNWRITTEN], { dtype: outDType });
    const first = plan.run(factors);
    return [filled.broadcastTo(first.shape), first, first.copy(), first.copy()];
  });
  let runs = 1;
  for (const start = performance.now(); runs === 1 || performance.now() - start < repeats.milliseconds;) {
    for (const end = runs + repeats.runs; runs < end; runs++) {
      plan.run({ ...factors, out: unwritten.copy({ out }) });
      minimum(least, out, { out: least });
      maximum(greatest, out, { out: greatest });
    }
    await device.synchronize();
  }
  const [low, high] = (await Promise.all([least.read(), greatest.read()])) as ArrayLike<number>[];
  for (const tensor of [unwritten, out, least, greatest]) tensor.dispose();
  return { runs, fault: check(low) ?? check(high) };
}

/** The default kernel, and the others that match. They compile side by side. */
export async function readyKernels(factors: Factors, { kernels }: Product, outDType?: DType): Promise<string[]> {
  const planOf = (sku?: string): ReturnType<typeof planMatmul> =>
    planMatmul(factors.a.device, { ...factors, outDType, sku });
  const { sku, candidates } = planOf();
  const names = [
    sku.name,
    ...candidates.filter((name) => name !== sku.name && kernels && new RegExp(kernels).test(name)),
  ];
  await Promise.all(names.map((name) => planOf(name).ready()));
  return names;
}

export async function compareWholeResults(
  device: Device,
  products: readonly Product[],
  repeats: Repeats,
  print: (line: string) => void,
): Promise<void> {
  for (const product of products) {
    const { layouts, check } = wholeNumbers(device, product);
    const outDType = accumulatorDType(product.dtype);
    const kernels = await Promise.all(
      Object.values(layouts).map((factors) => readyKernels(factors, product, outDType)),
    );
    for (const [position, [layout, factors]] of Object.entries(layouts).entries()) {
      for (const sku of kernels[position]) {
        const { runs, fault } = await repeatProduct(factors, sku, check, repeats);
        const name = `${describeProduct(product)} ${layout} ${sku}`;
        print(fault ? `FAIL ${name}: in ${runs} runs, ${fault}` : `${name}: ${runs} runs were exact`);
      }
    }
  }
}
