// The epilogue, on sums that are still in the first-level cache.
import { byteWidth, type DType } from '@warpweft/dtype';
import { isIntegral } from '@warpweft/dtype/internal';
import type { Epilogue } from '@warpweft/gemm';

import { F64 } from '../emit/binary.js';
import type { Builder, Variable } from '../emit/builder.js';
import { f32, f32x4, i32, i64, load, loadSplat, store, v128, VECTOR_BYTES, type Value } from '../emit/instructions.js';
import { activate } from './activations.js';
import { floatLanesOf, lanesOf } from './arithmetic.js';
import type { Emitter } from './library.js';

export interface FinishSpec {
  readonly sum: DType;
  readonly bias: 'rows' | 'columns' | undefined;
  readonly hasAddend: boolean;
  readonly activation: Epilogue['activation'];
}

/** `target = activation(alpha · sums + bias + beta · addend)`. The target may be exactly the sums or the addend. */
// prettier-ignore
export type Finish = (
  sums: number, sumsPitch: number, target: number, targetPitch: number, addend: number, addendPitch: number,
  bias: number, rows: number, columns: number, alpha: number, beta: number, slope: number,
) => void;

/** Calls `visit` for whole vectors, and then for single elements, with how many bytes that is and where in the row. */
function alongRow(k: Builder, width: number, columns: Value, visit: (bytes: number, offset: Variable) => void): void {
  const [remaining, offset] = [k.let(columns), k.let(0)];
  for (const bytes of new Set([VECTOR_BYTES, width])) {
    k.take(remaining, bytes / width, () => {
      visit(bytes, offset);
      k.advance(offset, bytes);
    });
  }
}

function factorAs(sum: DType, value: Value): Value {
  const lanes = lanesOf(sum);
  const wide = isIntegral(sum) ? i64.fromF64(value) : value;
  return lanes.splat(lanes.laneBytes === 8 ? wide : (isIntegral(sum) ? i32.fromI64 : f32.fromF64)(wide));
}

export const emitFinish: Emitter<FinishSpec, Finish> = (k, spec) => {
  const [sums, sumsPitch, target, targetPitch, addend, addendPitch, bias, rows, columns] = k.parameters(9);
  const [alpha, beta, slope] = k.parameters(3, F64).map((factor) => k.let(factorAs(spec.sum, factor)));
  const lanes = lanesOf(spec.sum);
  const width = byteWidth(spec.sum);

  function activated(x: Value): Value {
    if (!isIntegral(spec.sum)) return activate(k, floatLanesOf(spec.sum), spec.activation, x, slope);
    return spec.activation === 'relu' ? v128.andNot(x, lanes.lt(x, 0)) : x;
  }

  k.take(rows, 1, () => {
    const rowBias = spec.bias === 'rows' ? k.let(loadSplat(width, bias)) : undefined;
    alongRow(k, width, columns, (bytes, offset) => {
      const read = (row: Value): Value => load(bytes, i32.add(row, offset));
      let total = lanes.mul(alpha, read(sums));
      if (spec.bias) total = lanes.add(total, rowBias ?? read(bias));
      if (spec.hasAddend) total = lanes.add(total, lanes.mul(beta, read(addend)));
      const result = activated(k.let(total));
      k.do(store(bytes, i32.add(target, offset), result));
    });
    k.advance(sums, sumsPitch);
    k.advance(target, targetPitch);
    k.advance(addend, addendPitch);
    if (rowBias) k.advance(bias, width);
  });
};

/** Multiplies sums by a factor for each row or column, where they lie. Integers become float32. */
export type Scale = (sums: number, pitch: number, factors: number, rows: number, columns: number) => void;

export const emitScale: Emitter<{ sum: DType; along: 'rows' | 'columns' }, Scale> = (k, { sum, along }) => {
  const [sums, pitch, factors, rows, columns] = k.parameters(5);
  const width = byteWidth(sum);
  const asFloats = (x: Value): Value => (sum === 'int32' ? f32x4.fromI32(x) : sum === 'uint32' ? f32x4.fromU32(x) : x);
  k.take(rows, 1, () => {
    const rowFactor = along === 'rows' ? k.let(loadSplat(width, factors)) : undefined;
    alongRow(k, width, columns, (bytes, offset) => {
      const read = (row: Value): Value => load(bytes, i32.add(row, offset));
      k.do(
        store(bytes, i32.add(sums, offset), floatLanesOf(sum).mul(asFloats(read(sums)), rowFactor ?? read(factors))),
      );
    });
    k.advance(sums, pitch);
    if (rowFactor) k.advance(factors, width);
  });
};

export type AnyNonFinite = (block: number, pitch: number, rows: number, columns: number) => number;

export const emitAnyNonFinite: Emitter<DType, AnyNonFinite> = (k, dtype) => {
  const [block, pitch, rows, columns] = k.parameters(4);
  const seen = k.let(v128.zero);
  k.take(rows, 1, () => {
    alongRow(k, byteWidth(dtype), columns, (bytes, offset) => {
      const values = k.let(load(bytes, i32.add(block, offset)));
      k.set(seen, v128.or(seen, lanesOf(dtype).sub(values, values))); // +0, or NaN
    });
    k.advance(block, pitch);
  });
  return v128.anyTrue(seen);
};
