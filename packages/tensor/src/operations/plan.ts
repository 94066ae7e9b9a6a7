// The plan form of an operation: chosen once, asked about, and run many times.
import { WarpweftError, type DType } from '@warpweft/dtype';
import { checkDType, isIntegral, show } from '@warpweft/dtype/internal';

import type { TileConfig } from '../backend/types.js';
import { Layout } from '../geometry/layout.js';
import { checkShape, checkStrides, sameShape, type Shape } from '../geometry/shape.js';
import { checkFlag, checkOptions, invalidArgument, isPlainObject, shapeMismatch, type Options } from '../options.js';
import { peekPacked } from '../packed.js';
import { runtimeOf } from '../runtime/registry.js';
import type { Runtime, View } from '../runtime/runtime.js';
import { peekView, Tensor, viewOf } from '../tensor.js';
import { call, inputViews } from './call.js';
import { misplaced, type Operation } from './operation.js';
import { snapshot } from './plan-cache.js';
import { prepare, type Prepared } from './prepared.js';
import { findFastest } from './tune.js';

/** An operand that does not exist yet. It is row-major unless `strides` says otherwise. */
export interface TensorSpec<D extends DType = DType> {
  readonly shape: readonly number[];
  readonly dtype: D;
  readonly strides?: readonly number[];
  readonly constant?: boolean;
}

/** What a plan takes for each operand. */
export type Operand<D extends DType = DType> = Tensor<D> | TensorSpec<D>;

/** The kernel that a plan runs. Names may change between releases. */
export interface Sku {
  readonly name: string;
  readonly op: string;
  readonly backend: string;
  readonly dtype: DType;
  readonly tile?: TileConfig;
}

export interface Precision {
  readonly accumulator: DType;
  readonly order: 'sequential' | 'reordered';
  /** Whether every run of this plan gives the same bits. */
  readonly bitStable: boolean;
  /** Whether these are the bits of every other plan, on any device, that says so too. */
  readonly portableBits: boolean;
}

/** An operation whose kernel is chosen. `Operands` is what `run` takes, and `D` is the dtype of the result. */
export class Plan<Operands extends object = Record<string, Tensor>, D extends DType = DType> {
  readonly outputShape: Shape;
  readonly workspaceBytes: number;
  /** Windows per spatial axis, for convolutions, im2col and col2im. */
  readonly windows: Shape | undefined;
  readonly sku: Sku;
  readonly precision: Precision;
  /** The name of every kernel that could run this problem; pass one as `sku`. */
  readonly candidates: readonly string[];

  readonly #runtime: Runtime;
  readonly #operation: Operation;
  readonly #prepared: Prepared;
  /** As the caller gave them: without the `sku` that tuning chose, which another `out` may rule out. */
  readonly #options: Options;
  readonly #operandKeys: readonly string[];

  /** @internal */
  constructor(runtime: Runtime, operation: Operation, prepared: Prepared, options = prepared.signature.options) {
    const { kernel, signature } = prepared;
    const { descriptor, out, accumulator, portable, windows } = prepared.description;
    const { name, tile, order } = kernel;
    const { dtype } = signature.inputs[0] as Layout;
    const isExactChain = kernel.exactFma && descriptor.request.accumulation === 'sequential';
    const isPortable = portable && (isIntegral(accumulator) || isExactChain);
    this.outputShape = out.shape;
    this.workspaceBytes = kernel.workspaceBytes;
    this.windows = windows && [...windows];
    this.sku = {
      name,
      op: operation.contract.name,
      backend: runtime.backend.info.backend,
      dtype,
      ...(tile && { tile: { ...tile } }),
    };
    this.precision = { accumulator, order, bitStable: true, portableBits: isPortable };
    this.candidates = [...kernel.candidates];
    this.#runtime = runtime;
    this.#operation = operation;
    this.#prepared = prepared;
    this.#options = options;
    this.#operandKeys = [...operation.inputNames, 'out'];
  }

  /** The WGSL, PTX or Metal text, on those backends. */
  get source(): string | undefined {
    return this.#prepared.kernel.source;
  }

  /** Compiles the kernel without blocking, so that the first `run` does not have to. */
  async ready(): Promise<void> {
    this.#runtime.checkOpen('ready');
    await this.#prepared.kernel.ready?.();
  }

  /** Times the candidates on this device, drops any that gives another result, and returns the plan of the fastest. */
  async tune(): Promise<Plan<Operands, D>> {
    this.#runtime.checkOpen('tune');
    return new Plan(this.#runtime, this.#operation, await findFastest(this.#runtime, this.#prepared), this.#options);
  }

  /** Runs on operands with the planned shapes, dtypes and strides. If the plan named no `out`, any view will do. */
  run(operands: Operands): Tensor<D> {
    const operation = this.#operation;
    const { signature, description, extra } = this.#prepared;
    const plannedOut = description.out;
    const { name } = operation.contract;
    this.#runtime.checkOpen(name);
    const tensors = this.#inOrder(operands);
    const given = (operands as Options).out;
    const inputs = inputViews(operation, tensors);
    const out = given === undefined ? undefined : viewOf(name, 'out', given);
    operation.checkPlacement(this.#runtime, inputs, out);
    for (let index = 0; index < inputs.length; index++) {
      checkOperand(name, operation.inputNames[index], signature.inputs[index], inputs[index]);
    }

    if (out && signature.out) checkOperand(name, 'out', plannedOut, out);
    const isPlannedOutput = out ? plannedOut.equals(out.layout) : !signature.out;
    if (!isPlannedOutput) return this.#runWithOtherOutput(tensors, given);
    const result = operation.launch(this.#prepared, inputs, out, extra);
    return out ? (given as Tensor<D>) : new Tensor(result);
  }

  /** The inputs. One walk over the keys is several times quicker than looking each name up. */
  #inOrder(operands: unknown): unknown[] {
    const { contract, inputNames } = this.#operation;
    if (!isPlainObject(operands)) {
      const given = checkOptions(contract.name, operands ?? null, this.#operandKeys);
      return inputNames.map((name) => given[name]);
    }
    const tensors = new Array<unknown>(inputNames.length);
    for (const key in operands) {
      if (key === 'out') continue;
      let index = 0;
      while (index < inputNames.length && inputNames[index] !== key) index++;
      if (index === inputNames.length) checkOptions(contract.name, operands, this.#operandKeys);
      tensors[index] = operands[key];
    }
    return tensors;
  }

  /** The result's strides may decide the kernel, so this goes the way of a plain call. */
  #runWithOtherOutput(tensors: readonly unknown[], out: unknown): Tensor<D> {
    const typed = 'outDType' in this.#options && { outDType: this.#prepared.description.out.dtype };
    return call(this.#operation, tensors, { ...this.#options, ...typed, out });
  }
}

function checkOperand(operation: string, name: string, planned: Layout | undefined, view: View | undefined): void {
  const isPlanned = planned && view ? planned.equals(view.layout) : !planned && !view;
  if (!isPlanned) checkCompatible(operation, name, planned, view?.layout);
}

function checkCompatible(
  operation: string,
  name: string,
  planned: Layout | undefined,
  layout: Layout | undefined,
): void {
  if (!layout || !planned) {
    throw invalidArgument(operation, `the plan was made ${planned ? 'with' : 'without'} ${name}, and must be run so`);
  }
  const [shape, plannedShape] = [layout, planned].map((each) => (each.packing ?? each).shape);
  if (!sameShape(shape, plannedShape))
    throw shapeMismatch(operation, `${name} has shape ${show(shape)}, but the plan is for ${show(plannedShape)}`);
  const [type, plannedType] = [layout, planned].map((each) => each.packing?.format ?? each.dtype);
  if (type !== plannedType)
    throw new WarpweftError('DTYPE_MISMATCH', `${operation}: ${name} is ${type}, but the plan is for ${plannedType}`);
  if (!layout.stepsLike(planned.strides)) {
    const problem = `${name} has strides ${show(layout.strides)}, but the plan is for ${show(planned.strides)}`;
    throw invalidArgument(operation, `${problem}; plan with this view, or copy() it`);
  }
  if (layout.conjugate !== planned.conjugate) {
    throw invalidArgument(
      operation,
      `${name} ${planned.conjugate ? 'must' : 'must not'} be a conj() view, as in the plan`,
    );
  }
  if (planned.constant && !layout.constant) {
    throw invalidArgument(operation, `${name} must be constant, as in the plan; copy({ constant: true }) makes it so`);
  }
}

function layoutOf(runtime: Runtime, operation: Operation, name: string, operand: unknown): Layout {
  const context = `${operation.contract.name}: ${name}`;
  const packed = operation.contract.packed?.name === name ? operation.contract.packed : undefined;
  const exists = peekView(operand) ?? peekPacked(operand);
  const view = exists && viewOf(operation.contract.name, name, operand, packed !== undefined);
  if (view && view.runtime !== runtime) throw misplaced(operation.contract.name, name, view, runtime);
  if (view) return view.layout;
  if (typeof operand !== 'object' || operand === null || !('shape' in operand)) {
    throw invalidArgument(context, `expected a tensor or { shape, dtype }, got ${show(operand)}`);
  }
  if (packed && 'format' in operand) return packed.layoutOf(context, runtime, operand);
  const spec = checkOptions(context, operand, ['shape', 'dtype', 'strides', 'constant']);
  const shape = checkShape(context, spec.shape);
  const strides = checkStrides(context, spec.strides, shape);
  return new Layout(checkDType(context, spec.dtype), shape, strides, checkFlag(context, 'constant', spec.constant));
}

/** `problem` holds the operands, by name, and the options. */
export function createPlan<Operands extends object, D extends DType>(
  operation: Operation,
  device: unknown,
  problem: unknown,
): Plan<Operands, D> {
  const { contract, inputNames, optionKeys } = operation;
  const runtime = runtimeOf(contract.name, device);
  const given = checkOptions(contract.name, problem, [...contract.required, ...optionKeys]);
  const layoutNamed = (name: string): Layout | undefined =>
    given[name] === undefined && !contract.required.includes(name)
      ? undefined
      : layoutOf(runtime, operation, name, given[name]);
  const options = operation.optionsOf(operation.settingsOf(given).map((value) => snapshot(value)));
  const prepared = prepare(runtime.backend, contract, {
    inputs: inputNames.map(layoutNamed),
    out: layoutNamed('out'),
    options,
  });
  return new Plan(runtime, operation, prepared);
}
