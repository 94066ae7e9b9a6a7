export { loadTensors, type LoadedTensors, type LoadTensorsOptions } from './load.js';
export type { TensorSource } from './open.js';
export type { TensorMap } from './tensor-map.js';
export type { LoadProgress } from './transfer.js';
