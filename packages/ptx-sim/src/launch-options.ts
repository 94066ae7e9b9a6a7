// What a launch is asked to do, and the checks of that against CUDA's limits and the kernel's own.
import { WarpweftError } from '@warpweft/dtype';
import { escapeControls, show } from '@warpweft/dtype/internal';

import type { Coordinates } from './fault.js';
import { blockBytesOf, MAX_RESIDENT_BYTES, volumeOf, type GridOptions } from './machine/grid.js';
import { alignUp } from './numbers/bits.js';
import type { DecodedKernel } from './program/program.js';

/** x alone, or up to x, y and z. Those left out are 1. */
export type Dimensions = number | readonly number[] | { readonly x?: number; readonly y?: number; readonly z?: number };

/**
 * A typed array is a pointer to its elements, and `null` the null pointer. A number or a bigint is a scalar of the
 * parameter's type. A structure passed by value takes a view of its bytes.
 */
export type Argument = ArrayBufferView | number | bigint | null;

export interface KernelOptions {
  /** The kernel's name. May be left out if the module has only one. */
  readonly entry?: string;
  readonly grid: Dimensions;
  readonly block: Dimensions;
  /** Dynamic shared memory per block. Default 0. */
  readonly sharedBytes?: number;
  readonly args?: readonly Argument[];
  /** How many instructions the warps of a block may run, in all, before it counts as a runaway. Default 10 million. */
  readonly maxSteps?: number;
  /** Default true. Without it, copies that have not been waited for go unnoticed too. */
  readonly detectRaces?: boolean;
  /** Lets a block-wide barrier go on without the threads that have exited, as hardware does. Default false. */
  readonly allowEarlyExit?: boolean;
  /** Receives the text of each `printf`. By default it goes to the console, with control characters escaped. */
  readonly print?: (text: string) => void;
}

export const kernelOptionNames = [
  'entry',
  'grid',
  'block',
  'sharedBytes',
  'args',
  'maxSteps',
  'detectRaces',
  'allowEarlyExit',
  'print',
];

const DEFAULT_MAX_STEPS = 10_000_000;
const MAX_GRID: Coordinates = [2 ** 31 - 1, 65535, 65535];
const MAX_BLOCK: Coordinates = [1024, 1024, 64];
export const MAX_THREADS_PER_BLOCK = 1024;
/** The race detector numbers threads in 31 bits. */
const MAX_THREADS = 2 ** 31;
/** The most that any GPU allows. */
const MAX_SHARED_BYTES = 227 * 1024;
const MAX_LOCAL_BYTES = 512 * 1024;
const MAX_PARAMETER_BYTES = 32764;
/** Alignment can spread variables far beyond their own size. */
const MAX_EXTENT_BYTES = 16 * 1024 * 1024;

export function invalidArgument(problem: string): WarpweftError {
  return new WarpweftError('INVALID_ARGUMENT', `launch: ${problem}`);
}

function checkLimit(what: string, value: number, limit: number): void {
  if (value > limit)
    throw new WarpweftError('LIMIT_EXCEEDED', `launch: ${what} is ${value}, and the limit is ${limit}`);
}

export function checkKeys(what: string, value: unknown, names: readonly string[]): void {
  if (typeof value !== 'object' || value === null)
    throw invalidArgument(`${what} must be an object, not ${show(value)}`);
  const unknown = Object.keys(value).find((key) => !names.includes(key));
  if (unknown !== undefined) throw invalidArgument(`${what} has no key ${show(unknown)}; it takes ${names.join(', ')}`);
}

function checkWhole(name: string, value: unknown, min: number): number {
  if (typeof value === 'number' && Number.isInteger(value) && value >= min) return value;
  throw invalidArgument(`${name} must be a whole number of at least ${min}, not ${show(value)}`);
}

function checkType<Value>(name: string, value: Value, type: 'boolean' | 'function'): Value {
  if (typeof value !== type) throw invalidArgument(`${name} must be a ${type}, not ${show(value)}`);
  return value;
}

function resolveDimensions(name: string, dimensions: unknown, limits: Coordinates): Coordinates {
  let sizes: unknown[] = Array.isArray(dimensions) ? dimensions : [dimensions ?? null];
  if (typeof dimensions === 'object' && dimensions !== null && !Array.isArray(dimensions)) {
    checkKeys(name, dimensions, ['x', 'y', 'z']);
    sizes = ['x', 'y', 'z'].map((axis) => (dimensions as Record<string, unknown>)[axis]);
  }
  if (sizes.length < 1 || sizes.length > 3)
    throw invalidArgument(`${name} takes 1 to 3 sizes, not ${show(dimensions)}`);
  const [x, y, z] = ['x', 'y', 'z'].map((axis, index) => {
    const size = checkWhole(`${name}.${axis}`, sizes[index] === undefined ? 1 : sizes[index], 1);
    checkLimit(`${name}.${axis}`, size, limits[index]);
    return size;
  });
  return [x, y, z];
}

function checkAttributes({ entry }: DecodedKernel, block: Coordinates): void {
  for (const attribute of entry.attributes) {
    if (attribute.kind !== 'attribute') continue;
    const [x = 1, y = 1, z = 1] = attribute.values;
    if (attribute.name === 'maxntid')
      checkLimit('for this kernel, the number of threads per block', volumeOf(block), x * y * z);
    if (attribute.name === 'reqnctapercluster') checkLimit('the number of blocks per cluster', x * y * z, 1);
    if (attribute.name === 'reqntid' && block.join() !== [x, y, z].join()) {
      throw invalidArgument(`${entry.name} requires the block ${show([x, y, z])}, not ${show(block)}`);
    }
  }
}

function printLine(text: string): void {
  console.log(text.replace(/\n$/, '').replace(/[^\t\n]+/g, escapeControls));
}

export function resolveOptions(program: DecodedKernel, options: KernelOptions): GridOptions {
  const {
    sharedBytes = 0,
    maxSteps = DEFAULT_MAX_STEPS,
    detectRaces = true,
    allowEarlyExit = false,
    print = printLine,
  } = options;
  const grid = resolveDimensions('grid', options.grid, MAX_GRID);
  const block = resolveDimensions('block', options.block, MAX_BLOCK);
  checkLimit('the number of threads per block', volumeOf(block), MAX_THREADS_PER_BLOCK);
  checkLimit('the number of threads', volumeOf(grid) * alignUp(volumeOf(block), 32), MAX_THREADS);
  checkLimit(
    'the size of shared memory',
    program.shared.usedBytes + checkWhole('sharedBytes', sharedBytes, 0),
    MAX_SHARED_BYTES,
  );
  checkLimit("the size of a thread's local memory", program.local.usedBytes, MAX_LOCAL_BYTES);
  checkLimit(
    'the span of the aligned variables',
    program.local.extentBytes + program.shared.extentBytes,
    MAX_EXTENT_BYTES,
  );
  checkLimit('the size of the parameters', program.parameterBytes, MAX_PARAMETER_BYTES);
  checkLimit("the size of a block's registers and memory", blockBytesOf(program, block), MAX_RESIDENT_BYTES);
  checkAttributes(program, block);
  return {
    grid,
    block,
    sharedBytes,
    maxSteps: maxSteps === Infinity ? maxSteps : checkWhole('maxSteps', maxSteps, 1),
    detectRaces: checkType('detectRaces', detectRaces, 'boolean'),
    allowEarlyExit: checkType('allowEarlyExit', allowEarlyExit, 'boolean'),
    print: checkType('print', print, 'function'),
  };
}
