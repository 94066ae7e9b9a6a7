// All that the suite knows of an operation. The cases in ../cases work from this alone.
import type { DType, ErrorCode } from '@warpweft/dtype';
import type { TileConfig } from '@warpweft/gemm';
import type { Device, Plan, Tensor } from '@warpweft/tensor';

import type { HostArray, Shape } from '../reference/host-array.js';
import type { Bounds } from './bounds.js';
import type { NamedCheck } from './case.js';
import type { Effort, FullProfile } from './effort.js';
import type { Problem, Variation } from './problem.js';
import type { Random } from './random.js';

/** As in a matmul. Every other operation says what they mean to it. */
export interface Sizes {
  readonly batch: number;
  readonly m: number;
  readonly n: number;
  readonly k: number;
}

export type Axis = keyof Sizes;

/** One kind of problem, at any sizes. */
export interface Probe {
  readonly sizes: Sizes;
  /** Whether to search from here for the sizes at which the device changes its choice. */
  readonly sweeps?: boolean;
  /** From this effort on it is checked even if it offers no kernel of its own, as it takes another path through one. */
  readonly from?: Effort;
  problem(dtype: DType, sizes: Sizes): Problem;
}

/** The bounds of each result. Where they depend on the kernel, a function of its plan. */
export type Expected = Bounds | readonly Bounds[] | ((plan: Plan) => Bounds);

export type CasesOf = (profile: FullProfile, record: OperationRecord) => NamedCheck[];

export type Refusal = readonly [code: ErrorCode, what: string, action: () => unknown];

type Results = Tensor | readonly Tensor[] | Promise<Tensor>;

/** What it takes to check one call. */
export interface Callable {
  readonly name: string;
  /** The names of the arguments that come before the options. */
  readonly parameters: readonly string[];
  readonly call: (...parameters: never[]) => Results;
  readonly plan?: (device: Device, problem: never) => Plan<never>;
  /** Set where there is no option `out`. */
  readonly lacksOut?: boolean;
  /** `arrays` has the problem's inputs, by name. */
  reference(arrays: Readonly<Record<string, HostArray>>, problem: Problem, profile: FullProfile): Expected;
}

export interface OperationRecord extends Callable {
  /** The revision of the contract that brought it; 1 by default. */
  readonly revision?: number;
  /** Those that the contract defines. */
  readonly dtypes: readonly DType[];
  /** The inputs that may be exactly `out`. */
  readonly inPlace?: readonly string[];
  /** Between them they should offer every kernel. A kernel is tested on the first that offers it. */
  readonly probes: readonly Probe[];
  /** The sizes that grow together in the search for thresholds, and in large problems. */
  readonly sweeps: readonly (readonly Axis[])[];
  /** The sizes that may be 0. */
  readonly emptyAxes: readonly Axis[];
  /** Changes that a cached kernel gets as arguments. */
  readonly scalars?: readonly Variation[];
  /** Set where its kernels are much like another operation's, so that a smoke test need only touch them. */
  readonly isSibling?: boolean;
  /** Its kinds of case. */
  readonly cases: readonly CasesOf[];
  /** Where a kernel with this tile is likely to go wrong. */
  edges(profile: FullProfile, dtype: DType, tile: TileConfig): Partial<Sizes>[];
  /** A problem with no size past `maxSize`. */
  random(random: Random, dtype: DType, maxSize: number): Problem;
  /** Options to go with a random problem. */
  randomOptions?(random: Random, problem: Problem, profile: FullProfile): Variation;
  /** Beside those that every operation gets. */
  specialValues?(profile: FullProfile, dtype: DType): Variation[];
  /** The tensors are typed as `float32` whatever they are, so that wrong calls compile. */
  refusals?(zeros: (shape: Shape, dtype?: DType) => Tensor<'float32'>): Refusal[];
}

/** Then it also takes `outDType` and `accumulation`. */
export function hasEpilogue({ scalars = [] }: OperationRecord): boolean {
  return scalars.some(({ settings }) => settings?.alpha !== undefined);
}

/** Calls the function form. `given` holds the operands and the options, by name. */
export function callOperation({ parameters, call }: Callable, given: object): Results {
  const options = Object.fromEntries(Object.entries(given).filter(([name]) => !parameters.includes(name)));
  return call(...([...parameters.map((name): unknown => Reflect.get(given, name)), options] as never[]));
}

/** For an operation that has plans. */
export function planOperation({ name, plan }: Callable, device: Device, given: object): Plan {
  if (!plan) throw new TypeError(`${name} has no plans`);
  return plan(device, given as never);
}

export function nameOperands(names: readonly string[], inputs: readonly Tensor[]): Record<string, Tensor> {
  return Object.fromEntries(inputs.map((input, index) => [names[index], input]));
}
