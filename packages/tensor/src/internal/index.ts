// What the contract packages and Warpweft's own backends build on. It may change between releases.
export { Device } from '../device.js';
export { greatestCommonDivisor, roundUp } from '../geometry/integers.js';
export { Layout } from '../geometry/layout.js';
export { broadcastShapes, broadcastStrides, checkShape, MAX_ELEMENTS, mergeAxes } from '../geometry/shape.js';
export { rowMajorStrides, sameShape, sizeOf, type Shape } from '../geometry/shape.js';
export { call } from '../operations/call.js';
export { Operation } from '../operations/operation.js';
export { createPlan } from '../operations/plan.js';
export { commonDType, resolveOutput, type Description, type Signature } from '../operations/prepared.js';
export { checkChoice, checkFlag, checkInteger, checkOptions, invalidArgument, shapeMismatch } from '../options.js';
export type { Options } from '../options.js';
export { runtimeOf } from '../runtime/registry.js';
export { BufferPool } from './buffer-pool.js';
export { checkKind, checkWholeAddon, reasonOf, requireAddon, unavailable } from './opening.js';
