// One call to check, as plain data: shapes, options, and how each operand lies in memory.
import type { ChannelLayout, PerAxis } from '@warpweft/conv';
import type { DType } from '@warpweft/dtype';
import { isIntegral } from '@warpweft/dtype/internal';
import type { MatmulOptions } from '@warpweft/gemm';
import type { QuantizedFormat } from '@warpweft/quant';

import { sizeOf, type HostArray, type Shape } from '../reference/host-array.js';
import type { WindowSettings } from '../reference/window.js';
import type { ViewTraits } from './placement.js';
import type { Random } from './random.js';
import type { Callable } from './record.js';

/** A call's arguments, but its tensors. Those that several operations share are named. */
export interface Settings extends WindowSettings, Omit<MatmulOptions, 'bias' | 'scale' | 'addend' | 'out'> {
  readonly groups?: number;
  readonly layout?: ChannelLayout;
  readonly outputLayout?: ChannelLayout;
  readonly kernel?: PerAxis;
  readonly [name: string]: unknown;
}

export type Fill = (suggested: HostArray, random: Random) => HostArray;

export interface OperandTraits extends ViewTraits {
  /** Stores one index of each of these axes, behind a `broadcastTo` view. Negative axes count from the end. */
  readonly repeats?: readonly number[];
  /** Replaces the values that the operand would have. */
  readonly fill?: Fill;
}

export interface OperandDescription extends OperandTraits {
  readonly dtype: DType;
  readonly shape: Shape;
  /** Makes it a quantised matrix, whose `dtype` is float32 and which has no traits. */
  readonly format?: QuantizedFormat;
  /** Turns random values into ones that suit the operation, before any `fill`. */
  readonly domain?: Fill;
}

export interface Problem {
  readonly operation: Callable;
  readonly dtype: DType;
  readonly inputs: Readonly<Record<string, OperandDescription>>;
  /** The input that is exactly `out`, or `'out'` where the operation reads that itself. */
  readonly inPlace?: string;
  readonly out: OperandDescription;
  readonly settings: Settings;
  /** The most terms that a sum has. */
  readonly depth: number;
  /** Multiply-adds, where they are not `depth` for each element of the result. */
  readonly work?: number;
  /** How many values the epilogue's bias has; absent where the operation takes none. */
  readonly channels?: number;
  /** What `plan.windows` must be. */
  readonly windows?: Shape;
}

/** Changes to a problem that make sense whatever its sizes. */
export interface Variation {
  /** In the order of the problem's. */
  readonly inputs?: readonly (OperandTraits | undefined)[];
  /** Of the epilogue. Left out where the operation takes none. */
  readonly bias?: OperandTraits & { readonly dtype?: DType };
  readonly scale?: OperandTraits;
  /** With a `rank`, it has only so many of the result's last axes. */
  readonly addend?: OperandTraits & { readonly rank?: number };
  readonly inPlace?: string;
  readonly out?: OperandTraits;
  readonly settings?: Settings;
}

export function vary(problem: Problem, variation: Variation): Problem {
  const { bias, scale, addend, settings, inPlace = problem.inPlace } = variation;
  const { channels, dtype } = problem;
  const plainDType = scale && isIntegral(problem.out.dtype) ? 'float32' : problem.out.dtype;
  const out = { ...problem.out, ...variation.out, dtype: settings?.outDType ?? plainDType };
  const inputs = Object.fromEntries(
    Object.entries(problem.inputs).map(([name, input], index) => [
      name,
      input.format ? input : { ...input, ...variation.inputs?.[index] },
    ]),
  );
  if (bias && channels !== undefined) inputs.bias = { dtype, ...bias, shape: [channels] };
  if (scale && channels !== undefined) inputs.scale = { ...scale, dtype: 'float32', shape: [channels] };
  if (addend) {
    const shape = out.shape.slice(Math.max(out.shape.length - (addend.rank ?? Infinity), 0));
    inputs.addend = { ...addend, dtype: out.dtype, shape };
  }
  return { ...problem, inputs, inPlace, out, settings: { ...problem.settings, ...settings } };
}

/** Roughly what checking it costs, in multiply-adds. Making, moving and comparing an element costs dozens. */
export function costOf({ inputs, out, depth, work = sizeOf(out.shape) * depth }: Problem): number {
  return work + 32 * [...Object.values(inputs), out].reduce((total, { shape }) => total + sizeOf(shape), 0);
}

/** The inputs that have storage of their own. */
export function storedInputs({ inputs, inPlace }: Problem): [string, OperandDescription][] {
  return Object.entries(inputs).filter(([name]) => name !== inPlace);
}

/** The shape that is stored, which `repeats` makes smaller than the operand's. */
export function storedShapeOf({ shape, repeats = [] }: OperandDescription): Shape {
  const isRepeated = (axis: number): boolean => repeats.includes(axis) || repeats.includes(axis - shape.length);
  return shape.map((extent, axis) => (isRepeated(axis) ? 1 : extent));
}

/** `out` under each name that the call has for it. */
export function outArguments<T>({ inPlace = 'out' }: Problem, out: T): Record<string, T> {
  return { [inPlace]: out, out };
}

export function describeProblem(problem: Problem): string {
  const describe = ([name, operand]: [string, OperandDescription]): string => {
    const { dtype, format, shape, arrangement, constant, conjugate, repeats, fill } = operand;
    const traits = [
      fill && 'with special values',
      arrangement,
      constant && 'constant',
      conjugate && 'conj',
      repeats && `repeating ${repeats.join()}`,
    ];
    return [name, format ?? dtype, JSON.stringify(shape), ...traits.filter(Boolean)].join(' ');
  };
  const operands = [...storedInputs(problem).map(describe), describe(['out', problem.out])];
  if (problem.inPlace) operands.push(`${problem.inPlace} in place`);
  return `${problem.operation.name}(${operands.join(', ')}, ${JSON.stringify(problem.settings)})`;
}
