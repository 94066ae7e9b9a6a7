// All that runs in a browser as well as in Node. Each package lists its own public names.
export * from '@warpweft/attention';
export * from '@warpweft/backend-cpu';
export * from '@warpweft/backend-cuda';
export * from '@warpweft/backend-metal';
export * from '@warpweft/backend-webgpu';
export * from '@warpweft/conv';
export * from '@warpweft/dtype';
export * from '@warpweft/gemm';
export * from '@warpweft/io';
export * from '@warpweft/ops';
export * from '@warpweft/ptx-opt';
export * from '@warpweft/quant';
export * from '@warpweft/tensor';
export * from '@warpweft/tensor/io';

// Both dtype and tensor export it, and Node's bundle would drop it as ambiguous.
export { WarpweftError } from '@warpweft/dtype';

// The one name that two packages have.
export type { Operand as PtxOperand } from '@warpweft/ptx-opt';
export type { Operand } from '@warpweft/tensor';

export { openDevice } from './open-device.js';
