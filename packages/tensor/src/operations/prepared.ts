// The middle of every call: from a contract's description of a problem to the backend's kernel for it.
import { WarpweftError, type DType } from '@warpweft/dtype';
import { show } from '@warpweft/dtype/internal';

import type { Descriptor, Kernel } from '../backend/types.js';
import { Layout } from '../geometry/layout.js';
import { checkShape, sameShape, type Shape } from '../geometry/shape.js';
import { invalidArgument, shapeMismatch, type Options } from '../options.js';
import type { Runtime } from '../runtime/runtime.js';
import { checkWritable } from './aliasing.js';

/** A call with the memory left out. */
export interface Signature {
  readonly inputs: readonly (Layout | undefined)[];
  readonly out: Layout | undefined;
  /** Only known keys, and no tensors. The values are not yet checked. */
  readonly options: Options;
}

export interface Description {
  readonly descriptor: Descriptor;
  /** From `resolveOutput`. */
  readonly out: Layout;
  readonly accumulator: DType;
  /** Whether the contract promises one result on every device, given exact fused multiply-adds in sequence. */
  readonly portable: boolean;
  readonly windows?: Shape;
}

/** An operation, as a contract package defines it. */
export interface Contract {
  readonly name: string;
  /** The inputs that a call must have. */
  readonly required: readonly string[];
  /** The inputs that come among the options. Kernels get them after the required ones. */
  readonly optional: readonly string[];
  /** The inputs that may be exactly `out`. */
  readonly inPlace: readonly string[];
  /** The options that are not tensors. */
  readonly options: readonly string[];
  /** Validates, or throws. */
  describe(signature: Signature): Description;
}

export interface Prepared extends Description {
  readonly contract: Contract;
  readonly signature: Signature;
  readonly kernel: Kernel<unknown>;
}

/** The layout of the result: `out` if it fits, or a new row-major one. */
export function resolveOutput(operation: string, out: Layout | undefined, dtype: DType, shape: Shape): Layout {
  if (!out) return new Layout(dtype, checkShape(operation, shape, 'the result'));
  if (!sameShape(out.shape, shape)) {
    throw shapeMismatch(operation, `out has shape ${show(out.shape)}, but the result has shape ${show(shape)}`);
  }
  if (out.dtype !== dtype) {
    throw new WarpweftError('DTYPE_MISMATCH', `${operation}: out is ${out.dtype}, but the result is ${dtype}`);
  }
  checkWritable(operation, 'out', out);
  return out;
}

/** The operands' one dtype. */
export function commonDType(operation: string, operands: Readonly<Record<string, Layout>>): DType {
  const [[firstName, { dtype }], ...others] = Object.entries(operands);
  for (const [name, other] of others) {
    if (other.dtype === dtype) continue;
    const problem = `${firstName} is ${dtype} but ${name} is ${other.dtype}; nothing is promoted, so cast() one of them`;
    throw new WarpweftError('DTYPE_MISMATCH', `${operation}: ${problem}`);
  }
  return dtype;
}

export function prepare(runtime: Runtime, contract: Contract, signature: Signature): Prepared {
  const { descriptor, out, accumulator, portable, windows } = contract.describe(signature);
  const kernel = runtime.backend.plan(descriptor);
  const { sku, maxWorkspaceBytes } = descriptor.request;
  if (sku !== undefined && kernel.name !== sku) {
    throw invalidArgument(
      contract.name,
      `sku ${show(sku)} cannot run this; the candidates are ${kernel.candidates.join(', ')}`,
    );
  }
  if (kernel.workspaceBytes > maxWorkspaceBytes) {
    const problem = `${kernel.name} needs ${kernel.workspaceBytes} bytes of workspace, but maxWorkspaceBytes is ${maxWorkspaceBytes}`;
    throw new WarpweftError('LIMIT_EXCEEDED', `${contract.name}: ${problem}`);
  }
  return { descriptor, out, accumulator, portable, windows, contract, signature, kernel };
}
