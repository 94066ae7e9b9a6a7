// The microkernels that the planner may choose from. Later is better.
import { byteWidth, type DType } from '@warpweft/dtype';
import { minifloats, partsOf } from '@warpweft/dtype/internal';
import { PANEL_ROWS } from '@warpweft/quant/internal';

import type { Microkernel } from '../../jobs/jobs.js';
import { STEP_DEPTH } from '../../jobs/quantized.js';
import { VECTOR_BYTES } from '../emit/instructions.js';
import type { Traits } from '../probe.js';
import type { WasmIsa } from './arithmetic.js';

/**
 * A tile is 4 rows of 2 vectors. V8 has 15 registers to give on x64, and loads all of a step's operands before it
 * multiplies: 8 sums, 2 vectors of b, 4 elements of a and a product. 5 rows spill, and run at two thirds of the speed.
 * With 32 registers, the plain float kernels take 8 rows, since four multipliers with a latency of 4 need 16 sums.
 */
const ROWS = 4;
const PANEL_BYTES = 2 * VECTOR_BYTES;
const DOT_COLUMNS = 24;

type Entry = Omit<Microkernel, 'index' | 'cyclesPerTerm'>;

function broadcast(arithmetic: string, sum: DType, isa: WasmIsa, exact: boolean): Entry {
  const tile = { mr: isa === 'emulated_fma' ? 1 : ROWS, nr: PANEL_BYTES / byteWidth(sum), kr: 1 };
  return { arithmetic, isa, form: 'broadcast', lhs: sum, rhs: sum, sum, ...tile, exact };
}

function dot(kernel: Entry): Entry {
  return { ...kernel, form: 'dot', nr: DOT_COLUMNS, kr: 1 };
}

function widening(kernel: Entry, narrow: readonly string[]): Entry[] {
  return narrow.map((rhs) => ({ ...kernel, rhs: rhs as DType }));
}

function everyForm(kernel: Entry, narrow: readonly string[] = []): Entry[] {
  const readers = [...widening(kernel, narrow), kernel];
  return [...readers, ...readers.map(dot), { ...kernel, form: 'shifted' }];
}

function floatKernels(isa: WasmIsa, exact: boolean): Entry[] {
  const [single, double] = [broadcast('f32', 'float32', isa, exact), broadcast('f64', 'float64', isa, exact)];
  const complex = [broadcast('c64', 'complex64', isa, exact), broadcast('c128', 'complex128', isa, exact)];
  if (isa === 'emulated_fma') return [single, double, ...complex];
  const stencils = [single, double].map((kernel): Entry => ({ ...kernel, form: 'stencil' }));
  return [...everyForm(single, Object.keys(minifloats)), ...everyForm(double), ...complex, ...stencils];
}

function integerKernels(): Entry[] {
  const words = broadcast('i32', 'uint32', 'simd128', true);
  const pairs: Entry = { ...words, arithmetic: 'i16', lhs: 'int16', rhs: 'int16', kr: 2 };
  return [
    broadcast('i64', 'uint64', 'simd128', true),
    ...everyForm(words, ['int8', 'uint8', 'int16', 'uint16']),
    ...[...widening(pairs, ['int8', 'uint8']), pairs].map(dot),
    pairs,
  ];
}

/** They decode the weights once for each tile, so a tile is as tall as the registers allow. */
function quantizedKernels({ fuses, vectorRegisters }: Traits): Entry[] {
  const common = {
    form: 'quantized',
    rhs: 'uint8',
    sum: 'float32',
    nr: PANEL_ROWS,
    kr: STEP_DEPTH,
    exact: false,
  } as const;
  const isa = fuses ? 'relaxed_simd' : 'simd128';
  // Off x86, a dot product of four bytes is one instruction.
  const integerIsa = fuses && vectorRegisters === 32 ? 'relaxed_dot' : isa;
  return [
    { ...common, arithmetic: 'f32', lhs: 'float32', isa, mr: ROWS },
    { ...common, arithmetic: 'i8', lhs: 'int8', isa: integerIsa, mr: 2 * ROWS },
  ];
}

/** Two multipliers of one vector each. */
function costOf({ lhs, sum }: Entry): number {
  const termsPerLane = byteWidth(lhs) < 4 ? 2 : 1;
  return (byteWidth(sum) * partsOf(sum)) / (2 * VECTOR_BYTES * termsPerLane);
}

export function productKernels(traits: Traits): Microkernel[] {
  const { fuses, vectorRegisters } = traits;
  const floats = fuses
    ? floatKernels('relaxed_simd', true)
    : [...floatKernels('emulated_fma', true), ...floatKernels('simd128', false)];
  const isTall = ({ form, mr, rhs, lhs }: Entry): boolean =>
    vectorRegisters === 32 && form !== 'dot' && mr === ROWS && rhs === lhs;
  const sized = floats.map((entry) => (isTall(entry) ? { ...entry, mr: 2 * ROWS } : entry));
  return [...sized, ...integerKernels(), ...quantizedKernels(traits)].map((entry, index) => ({
    index,
    ...entry,
    cyclesPerTerm: costOf(entry),
  }));
}
