// Widening float16, for which WebAssembly has no instruction. Zeros and subnormals are most of what `convert` spends on
// it. Weights have few of them, so here they are mended in a branch.
import type { Builder } from '../emit/builder.js';
import { f32x4, i16x8, i32x4, v128, zip, type Value } from '../emit/instructions.js';

/** How many float16 values a vector holds. */
export const HALVES = 8;

/** Clears the low bits of each lane with no constant, which would take a register from the loop. */
function above(bit: number, vector: Value): Value {
  return i32x4.shiftLeft(i32x4.shiftRight(vector, bit), bit);
}

/** Gives `use` two vectors of float32. It is emitted in both arms, since V8 would put off what came after them, and spill. */
export function widenHalves(k: Builder, stored: Value, use: (singles: Value[]) => void): void {
  const halves = k.let(stored);
  // Ones above the exponent keep infinity and NaN what they are, and make every other value 2^112 times too large.
  const low = k.let(i16x8.shiftLeft(halves, 13));
  const high = k.let(v128.or(i16x8.shiftRightSigned(halves, 3), 0x70007000));
  const starts = [0, HALVES / 2];
  const singles = starts.map((start) => k.let(f32x4.mul(zip(low, high, 2, start), 2 ** -112)));
  const isSubnormal = k.let(i16x8.eq(v128.and(halves, 0x7c007c00), v128.zero));
  const mended = (single: Value, i: number): Value => {
    // A subnormal has come out as 2^-15 · (1 + f), and is 2^-14 · f.
    const half = k.let(f32x4.sub(single, above(23, single)));
    const value = v128.or(f32x4.add(half, half), above(31, single));
    return k.let(v128.select(value, single, zip(isSubnormal, isSubnormal, 2, starts[i])));
  };
  k.when(
    v128.anyTrue(isSubnormal),
    () => use(singles.map(mended)),
    () => use(singles),
  );
}
