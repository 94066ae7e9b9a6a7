// The steps behind /io, for files that are read and written in pieces. It may change between releases.
export { isRecord } from '../options.js';
export { MAX_NAME_BYTES, parseJsonObject } from './json.js';
export { PIECE_BYTES, startLoading, storedByteLength, type StoredTensor } from './load.js';
export { checkLoadOptions, type LoadOptions } from './load-options.js';
export { formatNpyHeader, parseNpyHeader } from './npy-header.js';
export { foreignDType, formatSafetensorsHeader, missingTensor, parseSafetensorsHeader } from './safetensors-header.js';
export { isNpy, isSafetensors, signatureOf, wrongFormat } from './signatures.js';
export { checkReaches, invalidFile, memorySource, type Source } from './source.js';
