// Choosing among an engine's register kernels, and naming the result.
import { byteWidth, type DType } from '@warpweft/dtype';
import type { KernelRequest } from '@warpweft/tensor/backend';

import type { Machine } from '../engine.js';
import type { Microkernel } from '../jobs/jobs.js';
import { keepsBits } from '../jobs/matrix.js';
import { arithmeticOf, type Product } from './product.js';

/** What every choice depends on. */
export interface Context {
  readonly machine: Machine;
  readonly request: KernelRequest;
}

export interface Wanted {
  readonly form: Microkernel['form'];
  /** Whether it has to read b in its stored dtype, or may at least not need panels. By default, b is packed for it. */
  readonly reads?: 'stored' | 'unpacked';
}

export function findMicrokernel(
  { machine, request }: Context,
  product: Product,
  { form, reads }: Wanted,
): Microkernel | undefined {
  const stored = product.b.dtype === 'bool' ? 'uint8' : product.b.dtype;
  const suits = (kernel: Microkernel): boolean =>
    kernel.form === form &&
    (kernel.exact || request.accumulation === 'fast') &&
    (!reads || kernel.kr === 1) &&
    (kernel.rhs === kernel.lhs
      ? reads !== 'stored' || keepsBits(stored, kernel.rhs)
      : reads === 'stored' && kernel.rhs === stored);
  for (const arithmetic of arithmeticOf(product)) {
    const found = machine.kernels.findLast((kernel) => kernel.arithmetic === arithmetic && suits(kernel));
    if (found) return found;
  }
  return undefined;
}

/** Mostly the initial and the bits: `f32`, `u8`, `c64`. */
export function shortName(dtype: DType): string {
  const irregular: Partial<Record<DType, string>> = {
    bfloat16: 'bf16',
    float8_e4m3fn: 'e4m3',
    float8_e5m2: 'e5m2',
    bool: 'bool',
  };
  return irregular[dtype] ?? `${dtype[0]}${8 * byteWidth(dtype)}`;
}

/** As in `gemm_f32_6x16_avx2`. */
export function kernelName(prefix: string, dtype: DType, { mr, nr, isa }: Microkernel): string {
  return `${prefix}_${shortName(dtype)}_${mr}x${nr}_${isa}`;
}
