export { concat } from './concat.js';
export { abs, activate, div, exp, log, maximum, minimum, mul, sqrt, sub } from './elementwise.js';
export { gather } from './gather.js';
export { layerNorm, rmsNorm, softmax } from './normalize.js';
export { argmax, max, mean, min, sum } from './reduce.js';
export { topK } from './top-k.js';
