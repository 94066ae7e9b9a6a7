// The blocks that ggml's reference makes, bit for bit. Each thread makes one.
//
// A shading language may divide inexactly, fuse a product into a sum, and flush subnormals. So magnitudes are compared
// and divided as integers, and each product passes through its bits before anything is added to it.
import { minifloats, type Minifloat } from '@warpweft/dtype/internal';
import { buffer, constant, createLaunch, index } from '@warpweft/kernel-ir';
import type { Argument, Bound, BufferArgument, KernelBuilder, Launch, Value } from '@warpweft/kernel-ir';
import { blockFormats, runOf, type QuantizeDescriptor } from '@warpweft/quant/internal';

import { accessOf, specOf, type AccessSpec, type Alignment } from '../addressing/access.js';
import { Accessor } from '../addressing/accessor.js';
import { Counter } from '../addressing/affine.js';
import { range } from '../addressing/ranges.js';
import type { Candidate } from '../planning/candidate.js';
import { checkFloat, type GpuTarget } from '../planning/target.js';

const THREADS = 64;

/** Bits of float32 numbers. */
const [SIGN, MAGNITUDE, INFINITY, ONE] = [0x80000000, 0x7fffffff, 0x7f800000, 0x3f800000];
/** 2⁻⁴⁰. A block with nothing larger has a float16 scale of 0, and from here on no quotient is subnormal. */
const LEAST_EXTREME = (127 - 40) << 23;

interface QuantizeSpec {
  readonly format: QuantizeDescriptor['format'];
  readonly source: AccessSpec;
  /** Of 16-bit halves, since a block is aligned to no more. */
  readonly out: BufferArgument;
  readonly blocks: Argument;
}

export function quantizeCandidates(descriptor: QuantizeDescriptor, target: GpuTarget): Candidate[] {
  const { format, rows, columns, source } = descriptor;
  checkFloat('quantize', source.dtype, target);
  const { blockLength, blockBytes } = blockFormats[format];
  const counters = [rows, columns].map((size) => new Counter(size));
  const access = accessOf({ ...source, slot: 0, shape: [rows, columns] }, counters, [counters]);
  const blocks = (rows * columns) / blockLength;
  const launches = (isAligned: Alignment): Launch[] => {
    const spec: QuantizeSpec = {
      format,
      source: specOf(access, { vectors: { along: 0, isAligned } }),
      out: buffer({ element: 'u16', writable: true, span: (blocks * blockBytes) / 2, slot: 1 }),
      blocks: index(blocks),
    };
    const grid = { threads: THREADS, blocks: Math.ceil(blocks / THREADS) };
    return [createLaunch({ name: 'quantize', ...grid, spec, emit: emitQuantize })];
  };
  const operands = { inputs: [source.dtype], outputs: ['uint8' as const] };
  return [{ name: `quantize_${format}`, order: 'sequential', operands, launches }];
}

function emitQuantize(k: KernelBuilder, spec: Bound<QuantizeSpec>): void {
  const { blockLength, blockBytes, code, scale: factor } = blockFormats[spec.format];
  const block = k.let('ownBlock', k.globalThread);
  k.returnIf(block.ge(spec.blocks));
  const source = new Accessor(k, spec.source);
  const values = range(blockLength, source.vector)
    .flatMap((next) => source.load(source.at(0, block.fma(blockLength, next), source.origin), source.vector))
    .map((value) => k.let('bits', value.to('f32').reinterpret('u32')));
  // The first of the largest magnitudes, with its sign.
  const extreme = values.reduce(
    (best, bits) => k.let('extreme', bits.and(MAGNITUDE).gt(best.and(MAGNITUDE)).select(bits, best)),
    constant('u32', 0),
  );

  const isQ8 = spec.format === 'q8_0';
  const largest = k.let('largest', extreme.and(MAGNITUDE));
  const scale = divide(k, largest.max(LEAST_EXTREME), bitsOf(isQ8 ? 127 : 8));
  const sign = k.let('sign', isQ8 ? constant('u32', 0) : extreme.and(SIGN).xor(SIGN));
  const inverse = k.let('inverse', divide(k, constant('u32', ONE), scale).reinterpret('f32'));

  const halves = range(blockBytes / 2).map(() => constant('u32', 0));
  const { nan } = minifloats.float16 as Minifloat;
  halves[factor.at / 2] = largest.lt(INFINITY).select(scale.or(sign).reinterpret('f32').toHalf(), nan);
  values.forEach((bits, item) => {
    const magnitude = k.let('magnitude', bits.and(MAGNITUDE).reinterpret('f32').mul(inverse));
    const stored = (isQ8 ? toByte : toNibble)(k, magnitude, bits.xor(sign).and(SIGN));
    const { byte, shift } = runOf(code.planes[0], item);
    halves[byte >> 1] = halves[byte >> 1].or(stored.shl(8 * (byte % 2) + shift));
  });
  halves.forEach((half, next) => k.store(spec.out, block.fma(blockBytes / 2, next), [half]));
}

/** To nearest, with halves away from zero, in two's complement. */
function toByte(k: KernelBuilder, magnitude: Value, sign: Value): Value {
  const rounded = k.let('rounded', magnitude.mul(2).to('u32').add(1).shr(1));
  return sign.eq(0).select(rounded, constant('u32', 0).sub(rounded)).and(0xff);
}

function toNibble(k: KernelBuilder, magnitude: Value, sign: Value): Value {
  return k.let('nibble', magnitude.reinterpret('u32').xor(sign).reinterpret('f32').add(8.5).to('u32').min(15));
}

function bitsOf(value: number): Value {
  return constant('u32', new Uint32Array(Float32Array.of(value).buffer)[0]);
}

/** The correctly rounded quotient, by long division. All three are the bits of positive, normal float32 numbers. */
function divide(k: KernelBuilder, dividend: Value, divisor: Value): Value {
  const [above, below] = [dividend, divisor].map((bits) => k.let('significand', bits.and(0x7fffff).or(0x800000)));
  const borrow = k.let('borrow', above.lt(below).select(constant('u32', 1), 0));
  let [quotient, remainder] = [constant('u32', 1), above.shl(borrow).sub(below)];
  for (let digit = 0; digit < 3; digit++) {
    const widened = k.let('remainder', remainder.shl(8));
    [quotient, remainder] = [k.let('quotient', quotient.shl(8).or(widened.div(below))), widened.rem(below)];
  }
  // That is one bit more than is kept, and no quotient is a tie. Its leading 1 adds to the exponent.
  const exponent = dividend.shr(23).add(126).sub(divisor.shr(23)).sub(borrow);
  return k.let('quotient', exponent.shl(23).add(quotient.add(1).shr(1)));
}
