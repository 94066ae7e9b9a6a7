// The microkernels that the planner may choose from. Later is better.
import { byteWidth, type DType } from '@warpweft/dtype';
import { minifloats, partsOf } from '@warpweft/dtype/internal';

import type { Microkernel } from '../../jobs/jobs.js';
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
  return [...everyForm(single, Object.keys(minifloats)), ...everyForm(double), ...complex];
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

/** Two multipliers of one vector each. */
function costOf({ sum, kr }: Entry): number {
  return (byteWidth(sum) * partsOf(sum)) / (2 * VECTOR_BYTES * kr);
}

export function productKernels({ fuses, vectorRegisters }: Traits): Microkernel[] {
  const floats = fuses
    ? floatKernels('relaxed_simd', true)
    : [...floatKernels('emulated_fma', true), ...floatKernels('simd128', false)];
  const isTall = ({ form, mr, rhs, lhs }: Entry): boolean =>
    vectorRegisters === 32 && form !== 'dot' && mr === ROWS && rhs === lhs;
  const sized = floats.map((entry) => (isTall(entry) ? { ...entry, mr: 2 * ROWS } : entry));
  return [...sized, ...integerKernels()].map((entry, index) => ({ index, ...entry, cyclesPerTerm: costOf(entry) }));
}
