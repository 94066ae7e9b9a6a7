// What a driver is built on. Like every /internal entry point, it may change between releases.
export type { KernelOptions } from '../launch-options.js';
export { LoadedModule, type KernelInfo } from '../loaded-module.js';
export { GlobalMemory } from '../memory/global-memory.js';
