export type { TileConfig } from '@warpweft/tensor/backend';
export type { Activation } from '@warpweft/tensor/internal';

export type { MatmulDescriptor, MatrixOperand } from './descriptor.js';
export type { Epilogue } from './epilogue.js';
export { matmul, matmulBias, planMatmul } from './matmul.js';
export type { MatmulOperands, MatmulOptions, MatmulProblem } from './matmul.js';
export { validateMatmulShapes } from './shapes.js';
export { threadsPerBlock, tileConfigs, validateTileConfig } from './tile-config.js';
