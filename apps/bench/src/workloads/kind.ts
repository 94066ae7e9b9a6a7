// What the benchmark has to know of a kind of workload. Each file of kinds/ says all of it for one.
import type { DType } from '@warpweft/dtype';
import type { MatmulOptions } from '@warpweft/gemm';
import type { Plan, Tensor } from '@warpweft/tensor';

import type { Fields } from './fields.js';
import type { Shape } from './geometry.js';
import type { Graph } from './onnx.js';
import type { Operands } from './operands.js';

/** A workload is plain data, which can be sent to a peer in another process or language. */
export interface Named<Op extends string> {
  readonly op: Op;
  readonly name: string;
  readonly dtype: DType;
  readonly outDType: DType;
}

export interface Kind<W extends Named<string>> {
  /** The keys that a user can give after the shape. */
  readonly keys: readonly string[];
  parse(op: W['op'], shape: string, fields: Fields): W;
  define(workload: W): Definition;
}

/** Shapes and values are worked out afresh, so that a check shares no mistake with the packages that it checks. */
export interface Definition {
  /** The operands that every call has to take anew, by name. */
  readonly inputs: Readonly<Record<string, Shape>>;
  /** The operands that a library may prepare before it is timed. */
  readonly constants?: Readonly<Record<string, Shape>>;
  /** An operand's values, where any seeded ones will not do. */
  readonly valuesOf?: (name: string) => Float32Array | Int32Array;
  /** The size of weights that are no operand, since each library has a form of its own for them. */
  readonly weightBytes?: number;
  readonly out: Shape;
  /** By the defining sum, whatever algorithm runs: 2 for a real multiply-add, and 8 for a complex one. */
  readonly flops: number;
  /** That a language model takes in or puts out, where its speed is told in those. */
  readonly tokens?: number;
  reference(operands: Operands): Reference;
  /** Warpweft's public function, as an application calls it. */
  invoke(tensors: Tensors, choice: KernelChoice): Invocation | Promise<Invocation>;
  /** The ways in which ONNX Runtime can do it. */
  graphs(): Graph[];
}

/** The result by its definition, in float64. */
export interface Reference {
  /** How many terms one element takes, at most. */
  readonly terms: number;
  /** How many of the accumulator's roundoffs an element may be off by. With none, it has to be exact. */
  readonly roundoffs: number;
  /** The size of the values that those are roundoffs of; 1 by default. */
  readonly magnitude?: number;
  /** The element at these coordinates: its real part, and its imaginary part if it has one. */
  valueAt(element: Shape): number[];
}

/** The operands by name, and `out`. */
export type Tensors<D extends DType = DType> = Readonly<Record<string, Tensor<D>>>;

/** With the `sku` 'all', every candidate kernel is a way of its own. */
export type KernelChoice = Pick<MatmulOptions, 'accumulation' | 'sku'>;

export interface Invocation {
  /** Only names and compiles the kernel that `call` takes. Not every operation has one. */
  readonly plan?: Pick<Plan, 'sku' | 'candidates' | 'ready'>;
  /** Gives a promise if it has to read from the device on the way. */
  readonly call: () => Tensor | Promise<void>;
  /** Frees what was prepared for the calls. */
  readonly dispose?: () => void;
}

export interface Types {
  dtype?: DType;
  outDType?: DType;
}

/** Sums of 8-bit products are of use only at 32 bits. */
const WIDENED: Partial<Record<DType, DType>> = { int8: 'int32', uint8: 'uint32' };

export function typesOfSum({ dtype = 'float32', outDType = WIDENED[dtype] ?? dtype }: Types): Required<Types> {
  return { dtype, outDType };
}

/** For a result in the dtype of its operands. */
export function oneType({ dtype = 'float32' }: Types): Required<Types> {
  return { dtype, outDType: dtype };
}

/** Leaves out what is not set, as an application would. */
export function given<Options extends object>(options: Options): Options {
  return Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined)) as Options;
}
