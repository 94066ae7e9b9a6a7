// The parts of matmul's contract that convolution and linear share. Like every /internal entry point, they may change between releases.
export { describeMatrixProduct } from './descriptor.js';
export { EPILOGUE_INPUTS, epilogueDType, productOperands } from './epilogue.js';
export { describeProduct, EPILOGUE_OPTIONS, EPILOGUE_SCALARS, resolveEpilogue, resolveOutDType } from './epilogue.js';
export type { EpilogueOptions, Scaled, WithScale } from './epilogue.js';
export { REQUEST_OPTIONS, resolveRequest, type KernelOptions } from './request.js';
