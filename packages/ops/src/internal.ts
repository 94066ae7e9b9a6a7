// The problems that Warpweft's own backends see. Like every /internal entry point, it may change between releases.
export type { GatherDescriptor } from './gather.js';
export type { TopKDescriptor } from './top-k.js';
