// The parts of convolution's contract that kernels share. Like every /internal entry point, they may change between releases.
export { ROLES, shapeOf, type Role } from './roles.js';
export type { PoolDescriptor } from './pool.js';
export type { PaddedAxis } from './window.js';
