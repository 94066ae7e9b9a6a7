// A workload's graphs as whole ONNX models. Constant operands are initializers, so that a runtime packs them when it
// opens the session.
import { byteWidth, type DType } from '@warpweft/dtype';

import { coordinatesOf, indexOf, sizeOf, type Shape } from '../../workloads/geometry.js';
import { constant, ELEMENT_TYPES, isEightBit, MICROSOFT, type Arrangement } from '../../workloads/onnx.js';
import type { Operand } from '../../workloads/operands.js';
import { define, type Workload } from '../../workloads/workload.js';

type OperandBytes = Readonly<Record<string, Omit<Operand, 'valueAt'>>>;

/** An input or the output of a model. */
export interface Port {
  readonly name: string;
  readonly dtype: DType;
  readonly shape: Shape;
  readonly arrangement?: Arrangement;
}

export interface OnnxModel {
  readonly name: string;
  readonly inputs: readonly (Port & { readonly bytes: Uint8Array })[];
  readonly out: Port;
  readonly model: object;
}

/** Moves whole rows, since no arrangement permutes the last axis. */
function permute(bytes: Uint8Array, dtype: DType, shape: Shape, axes: Shape): Uint8Array {
  const rows = shape.slice(0, -1);
  const rowBytes = shape[rows.length] * byteWidth(dtype);
  const permuted = (values: Shape): Shape => rows.map((_, axis) => values[axes[axis]]);
  const result = new Uint8Array(bytes.length);
  for (let row = 0; row < sizeOf(rows); row++) {
    const to = indexOf(permuted(coordinatesOf(row, rows)), permuted(rows)) as number;
    result.set(bytes.subarray(row * rowBytes, (row + 1) * rowBytes), to * rowBytes);
  }
  return result;
}

function arrange(bytes: Uint8Array, { dtype, arrangement }: Port): Uint8Array {
  return arrangement ? permute(bytes, dtype, arrangement.split, arrangement.axes) : bytes;
}

/** Undoes a port's arrangement. */
export function restore(bytes: Uint8Array, { dtype, arrangement }: Port): Uint8Array {
  if (!arrangement) return bytes;
  const { split, axes } = arrangement;
  const [shape, inverse] = [axes.map((axis) => split[axis]), axes.map((_, axis) => axes.indexOf(axis))];
  return permute(bytes, dtype, shape, inverse);
}

function valueInfo({ name, dtype, shape }: Port): object {
  const dim = shape.map((dimValue) => ({ dimValue }));
  return { name, type: { tensorType: { elemType: ELEMENT_TYPES[dtype], shape: { dim } } } };
}

export function onnxModels(workload: Workload, operands: OperandBytes): OnnxModel[] {
  const { dtype } = workload;
  if (!ELEMENT_TYPES[dtype] || (workload.outDType !== dtype && !isEightBit(workload))) return [];
  const definition = define(workload);
  const stored = Object.entries(operands)
    .filter(([name]) => !(name in definition.inputs))
    .map(([name, { shape, bytes }]) => ({ name, ...constant(dtype, shape, bytes) }));

  return definition.graphs().map(({ name, nodes, constants = {}, arranged = {}, opset = 18 }) => {
    const portOf = (name: string, dtype: DType, shape: Shape): Port => {
      return { name, dtype, shape: arranged[name]?.shape ?? shape, arrangement: arranged[name] };
    };
    const inputs = Object.entries(definition.inputs)
      .map(([name, shape]) => portOf(name, operands[name].dtype, shape))
      .map((port) => ({ ...port, bytes: arrange(operands[port.name].bytes, port) }));
    const out = portOf('out', isEightBit(workload) ? 'int32' : dtype, definition.out);
    const initializer = [...stored, ...Object.entries(constants).map(([name, tensor]) => ({ name, ...tensor }))];
    const graph = { name, node: nodes, input: inputs.map(valueInfo), initializer, output: [valueInfo(out)] };
    const opsetImport = [{ version: opset }, { domain: MICROSOFT, version: 1 }];
    return { name, inputs, out, model: { irVersion: 8, opsetImport, graph } };
  });
}
