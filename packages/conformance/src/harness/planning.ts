// Which kernels a device has for a problem, and how to force one. An operation without plans has no `sku` option
// either, so there the suite opens a second device on the same backend, and stands between the two.
import { quantizedFromBytes, type QuantizedMatrix } from '@warpweft/quant';
import { rowBytesOf } from '@warpweft/quant/internal';
import type { Device, Plan, Tensor } from '@warpweft/tensor';
import { createDevice, type Backend, type Descriptor, type Kernel } from '@warpweft/tensor/backend';
import { runtimeOf } from '@warpweft/tensor/internal';

import { expectEqual } from './assertions.js';
import { specOf, viewOfZeros } from './placement.js';
import { outArguments, storedInputs, storedShapeOf, type OperandDescription, type Problem } from './problem.js';
import { callOperation, planOperation } from './record.js';

export interface Choice {
  readonly candidates: readonly string[];
  readonly sku: Pick<Plan['sku'], 'name' | 'tile'>;
}

/** A call may be several descriptors, and only those that offer the kernel get it. */
function planForcing(backend: Backend, descriptor: Descriptor, sku: string | undefined): Kernel<unknown> {
  const chosen = backend.plan(descriptor);
  if (sku === undefined || !chosen.candidates.includes(sku)) return chosen;
  const forced = backend.plan({ ...descriptor, request: { ...descriptor.request, sku } });
  expectEqual(forced.name, sku, 'the forced kernel');
  return forced;
}

/** The backend of a device, for a second one. It runs `sku` wherever that is a candidate, and closing it does nothing. */
export function borrow(device: Device, sku?: string): Backend {
  const { backend } = runtimeOf('conformance', device);
  return {
    info: backend.info,
    garbageCollected: backend.garbageCollected,
    allocate: (...parameters) => backend.allocate(...parameters),
    free: (...parameters) => backend.free(...parameters),
    upload: (...parameters) => backend.upload(...parameters),
    download: (...parameters) => backend.download(...parameters),
    synchronize: () => backend.synchronize(),
    plan: (descriptor) => planForcing(backend, descriptor, sku),
  };
}

/** Makes calls on a device that has no memory and runs nothing, and gives the kernels that `device` has for them. */
function dryRun(device: Device, calls: (dry: Device) => unknown, sku?: string): Choice {
  const { backend } = runtimeOf('conformance', device);
  const kernels: Kernel<unknown>[] = [];
  const nothing = (): undefined => undefined;
  const plan = (descriptor: Descriptor): Kernel<unknown> => {
    const kernel = planForcing(backend, descriptor, sku);
    kernels.push(kernel);
    const { name, order, exactFma, features, panelBytes, candidates } = kernel;
    return { name, order, exactFma, features, panelBytes, candidates, workspaceBytes: 0, run: nothing };
  };
  const memory = { allocate: () => ({}), free: nothing, upload: nothing, download: async () => new Uint8Array() };
  calls(createDevice({ info: backend.info, garbageCollected: true, ...memory, synchronize: async () => {}, plan }));
  const { name = '', tile } = kernels.find((kernel) => kernel.name === sku) ?? kernels.at(-1) ?? {};
  return { candidates: [...new Set(kernels.flatMap((kernel) => kernel.candidates))], sku: { name, tile } };
}

/** The arguments of a call, with what `make` gives in place of each tensor. */
export function argumentsOf(problem: Problem, make: (operand: OperandDescription) => object): Record<string, unknown> {
  return {
    ...Object.fromEntries(storedInputs(problem).map(([name, operand]) => [name, make(operand)])),
    ...(!problem.operation.lacksOut && outArguments(problem, make(problem.out))),
    ...problem.settings,
  };
}

export function zerosLike(device: Device, operand: OperandDescription): Tensor | QuantizedMatrix {
  const { shape, format } = operand;
  if (format)
    return quantizedFromBytes(device, new Uint8Array(shape[0] * rowBytesOf(format, shape[1])), { shape, format });
  return viewOfZeros(device, operand.dtype, storedShapeOf(operand), operand).broadcastTo(operand.shape);
}

/** Plans from descriptions alone, with nothing allocated. They cannot say that an operand is conjugated. */
export function planProblem(device: Device, problem: Problem, sku?: string): Plan {
  const describe = (operand: OperandDescription): object => {
    if (operand.format) return { shape: operand.shape, format: operand.format };
    const stored = storedShapeOf(operand);
    const spec = specOf(operand.dtype, stored, operand);
    const strides = spec.strides?.map((stride, axis) => (stored[axis] === operand.shape[axis] ? stride : 0));
    return { ...spec, shape: operand.shape, strides };
  };
  return planOperation(problem.operation, device, { ...argumentsOf(problem, describe), ...(sku && { sku }) });
}

/** For any operation. */
export function choiceOf(device: Device, problem: Problem, sku?: string): Choice {
  if (problem.operation.plan) return planProblem(device, problem, sku);
  const call = (dry: Device): unknown =>
    callOperation(
      problem.operation,
      argumentsOf(problem, (operand) => zerosLike(dry, operand)),
    );
  return dryRun(device, call, sku);
}
