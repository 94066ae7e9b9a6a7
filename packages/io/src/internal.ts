// The steps behind loadTensors, for the command, which looks at a file before it loads. It may change between releases.
export type { Contents } from './catalog.js';
export { findFormat } from './formats/index.js';
export { withCatalog, type OpenFile } from './open.js';
export { transfer } from './transfer.js';
