// The pieces of ONNX graphs, in the plain-object form of onnx-proto.
import type { DType } from '@warpweft/dtype';

import type { Shape, Window } from './geometry.js';
import type { Types } from './kind.js';

/** TensorProto.DataType, for the dtypes that ONNX Runtime takes from JavaScript. */
export const ELEMENT_TYPES: Partial<Record<DType, number>> = {
  float32: 1,
  uint8: 2,
  int8: 3,
  int32: 6,
  int64: 7,
  bool: 9,
  float16: 10,
  float64: 11,
  uint32: 12,
  uint64: 13,
};
const ATTRIBUTE_TYPES = { float: 1, int: 2, ints: 7 };

/** The domain of ONNX Runtime's own fused operators. */
export const MICROSOFT = 'com.microsoft';

/** How a graph wants an operand or gives its result: seen as `split`, permuted by `axes`, and then seen as `shape`. */
export interface Arrangement {
  readonly split: Shape;
  readonly axes: Shape;
  readonly shape: Shape;
}

/** Its nodes read the operands by their names, and write `out`. */
export interface Graph {
  readonly name: string;
  readonly nodes: readonly object[];
  /** Beside the constant operands of the workload. */
  readonly constants?: Readonly<Record<string, object>>;
  /** Rearranging is not timed. */
  readonly arranged?: Readonly<Partial<Record<string, Arrangement>>>;
  readonly opset?: number;
}

export type Attributes = Readonly<Record<string, number | Shape | { readonly float: number }>>;

/** `type` is an operator's name, after its domain and a colon if it has one. */
export function node(type: string, input: string[], output: string | string[], attributes: Attributes = {}): object {
  const [opType, domain] = type.split(':').reverse();
  const attribute = Object.entries(attributes).map(([name, value]) => {
    if (typeof value === 'number') return { name, type: ATTRIBUTE_TYPES.int, i: value };
    if ('float' in value) return { name, type: ATTRIBUTE_TYPES.float, f: value.float };
    return { name, type: ATTRIBUTE_TYPES.ints, ints: value };
  });
  return { opType, domain, input, output: [output].flat(), attribute };
}

export function constant(dtype: DType, dims: Shape, rawData: Uint8Array): object {
  return { dataType: ELEMENT_TYPES[dtype], dims, rawData };
}

export function int64s(values: Shape): object {
  return constant('int64', [values.length], new Uint8Array(BigInt64Array.from(values, BigInt).buffer));
}

export function windowAttributes({ stride, padding, dilation }: Window): Record<string, Shape> {
  return { strides: stride, pads: [...padding, ...padding], dilations: dilation };
}

export function isEightBit({ dtype, outDType }: Types): boolean {
  return (dtype === 'int8' && outDType === 'int32') || (dtype === 'uint8' && outDType === 'uint32');
}

/**
 * Without VNNI, ONNX Runtime's signed 8-bit kernels are slow or saturate, and its unsigned ones are neither. So int8
 * also goes through those: a flipped top bit makes each value unsigned, with a zero point of 128.
 */
export function integerGraphs({ dtype }: Types, name: string, nodesFor: (operands: string[]) => object[]): Graph[] {
  const direct = { name, nodes: nodesFor(['input', 'weight']) };
  if (dtype !== 'int8') return [direct];
  const toUnsigned = (operand: string): object[] => [
    node('Cast', [operand], `${operand}Bits`, { to: ELEMENT_TYPES.uint8 as number }),
    node('BitwiseXor', [`${operand}Bits`, 'zeroPoint'], `${operand}Unsigned`),
  ];
  const unsigned = nodesFor(['inputUnsigned', 'weightUnsigned', 'zeroPoint', 'zeroPoint']);
  const nodes = [...toUnsigned('input'), ...toUnsigned('weight'), ...unsigned];
  const constants = { zeroPoint: constant('uint8', [], Uint8Array.of(128)) };
  return [direct, { name: `${name} as uint8`, nodes, constants }];
}
