// For Warpweft's own backends and file readers. Like every /internal entry point, it may change between releases.
export { decodeBlocks, quantizeBlock } from './blocks.js';
export { INPUT_ROUNDING, NARROW_FLOATS, PANEL_ROWS } from './descriptors.js';
export type { DequantizeDescriptor, MatrixFormat, QuantizeDescriptor, RepackDescriptor } from './descriptors.js';
export type { MixedMatmulDescriptor, QuantizedMatmulDescriptor } from './descriptors.js';
export { blockFormats, QUANTIZED_FORMATS, rowBytesOf, runOf } from './formats.js';
export type { BitPlane, BitRun, BlockFormat, Factor, IntegerField } from './formats.js';
export { streamQuantized } from './matrix.js';
