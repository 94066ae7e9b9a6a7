// What this runtime's WebAssembly can do.
import { WarpweftError } from '@warpweft/dtype';

import { F64, MAX_PAGES } from './emit/binary.js';
import { f32, f32x4, f64x2, i32, i64x2, v128, type FloatLanes, type Value } from './emit/instructions.js';
import type { Emitter, Library } from './kernels/library.js';
import { webAssembly, type WasmMemory } from './runtime.js';

/** Phones refuse to reserve all 4 GiB. */
const PAGE_LIMITS = [MAX_PAGES, MAX_PAGES / 2, MAX_PAGES / 4, MAX_PAGES / 16];

/** Most browsers allow a shared memory on any page, and refuse only to send it to a worker. */
export function createMemory(wantsShared: boolean): WasmMemory {
  const { Memory } = webAssembly();
  let cause;
  for (const shared of [wantsShared, false]) {
    for (const maximum of PAGE_LIMITS) {
      try {
        return new Memory({ initial: 1, maximum, shared });
      } catch (error) {
        cause = error;
      }
    }
  }
  throw new WarpweftError('OUT_OF_MEMORY', 'cpu: the runtime refused the WebAssembly engine a memory', { cause });
}

export interface Traits {
  /** Whether there is a relaxed multiply-add, and it rounds once. */
  readonly fuses: boolean;
  readonly vectorRegisters: 16 | 32;
}

/** The NaN of ∞ − ∞ is negative on x86 alone. The other processors that have WebAssembly SIMD have more registers. */
const emitIsX86: Emitter<null, (infinity: number) => number> = (k) => {
  const infinity = k.let(f64x2.splat(k.parameters(1, F64)[0]));
  return v128.anyTrue(i64x2.lt(f64x2.sub(infinity, infinity), 0));
};

/** (1 + ε)(1 − ε) − 1 is −ε² if the multiply-add fuses, and 0 if it does not. */
const emitFuses: Emitter<null, (singleEpsilon: number, doubleEpsilon: number) => number> = (k) => {
  const [single, double] = k.parameters(2, F64);
  const fuses = ({ relaxedMadd, add, sub }: FloatLanes, epsilon: Value): Value =>
    v128.anyTrue(relaxedMadd(add(1, epsilon), sub(1, epsilon), -1));
  return i32.and(fuses(f32x4, f32x4.splat(f32.fromF64(single))), fuses(f64x2, f64x2.splat(double)));
};

/** Throws if not even plain SIMD runs. */
export function probe(library: Library): Traits {
  let vectorRegisters: Traits['vectorRegisters'];
  try {
    vectorRegisters = library.get(emitIsX86, null)(Infinity) ? 16 : 32;
  } catch (cause) {
    const advice = "it takes WebAssembly SIMD, and under a Content-Security-Policy, script-src 'wasm-unsafe-eval'";
    const message = `cpu: the WebAssembly engine cannot run here (${(cause as Error).message}): ${advice}`;
    throw new WarpweftError('BACKEND_UNAVAILABLE', message, { cause });
  }
  try {
    return { vectorRegisters, fuses: library.get(emitFuses, null)(2 ** -20, 2 ** -40) === 1 };
  } catch {
    return { vectorRegisters, fuses: false };
  }
}
