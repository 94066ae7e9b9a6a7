export { WarpweftError } from '@warpweft/dtype';
export type { DType, ErrorCode } from '@warpweft/dtype';

export type { DeviceInfo } from './backend/types.js';
export type { Device, MemoryUsage, TensorOptions, WrapOptions } from './device.js';
export { add } from './operations/arithmetic.js';
export type { Operand, Plan, Precision, Sku, TensorSpec } from './operations/plan.js';
export { Tensor } from './tensor.js';
export type { Values } from './values.js';
