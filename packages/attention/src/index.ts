export { attention, planAttention } from './attention.js';
export type { AttentionOperands, AttentionOptions, AttentionProblem } from './attention.js';
export { rope } from './rope.js';
