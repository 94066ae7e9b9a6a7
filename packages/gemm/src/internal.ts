// The parts of matmul's contract that convolution shares. Like every /internal entry point, they may change between releases.
export { EPILOGUE_OPTIONS, hasPortableBits, resolveEpilogue, resolveOutDType } from './epilogue.js';
export type { EpilogueOptions } from './epilogue.js';
export { REQUEST_OPTIONS, resolveRequest, type KernelOptions } from './request.js';
