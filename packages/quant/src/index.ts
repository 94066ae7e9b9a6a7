export { dequantize } from './dequantize.js';
export type { QuantizedFormat } from './formats.js';
export { linear, planLinear } from './linear.js';
export type { LinearOperands, LinearOptions, LinearProblem } from './linear.js';
export { quantizedFromBytes, QuantizedMatrix, type QuantizedSpec } from './matrix.js';
export { quantize } from './quantize.js';
