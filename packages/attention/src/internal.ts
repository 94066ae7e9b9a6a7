// The problem that Warpweft's own backends see. Like every /internal entry point, it may change between releases.
export type { AttentionDescriptor, HeadsOperand } from './descriptor.js';
