// The parts of matmul's contract that convolution shares. Like every /internal entry point, they may change between releases.
export { describeProduct, EPILOGUE_OPTIONS, EPILOGUE_SCALARS, resolveEpilogue, resolveOutDType } from './epilogue.js';
export type { EpilogueOptions } from './epilogue.js';
export { REQUEST_OPTIONS, resolveRequest, type KernelOptions } from './request.js';
