// The steps behind /io, for files that are read and written in pieces. It may change between releases.
export { loadTensor, type StoredTensor } from './load.js';
export { formatNpyHeader, parseNpyHeader } from './npy-header.js';
export { findTensor, formatSafetensorsHeader, parseSafetensorsHeader } from './safetensors-header.js';
export { isNpy, isSafetensors, wrongFormat } from './signatures.js';
export { memorySource, type Source } from './source.js';
