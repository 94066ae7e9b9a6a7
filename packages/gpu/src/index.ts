// The portable GPU kernels and their planner, for Warpweft's own backends. All of it may change between releases.
export type { Accessor } from './addressing/accessor.js';
export { range } from './addressing/ranges.js';
export { decodeElement, encodeElement } from './numerics/elements.js';
export { candidatesOf } from './operations.js';
export { GpuPlanner } from './planning/planner.js';
export type { GpuTarget } from './planning/target.js';
export { DEPTH, LINE } from './product/contraction.js';
export type { DepthRange } from './product/kernel.js';
export { Batch } from './running/batch.js';
export { Compilation } from './running/compilation.js';
export type { BufferRange, GpuDriver, GpuKernel } from './running/driver.js';
export { UnderWay } from './running/under-way.js';
export type { Loader } from './tiled/loader.js';
export { firstTileOf, singleBuffered } from './tiled/main-loops.js';
export { paddedLayout, type PaddedLayout } from './tiled/padded-layout.js';
export type { Factor, Factors, LoaderLayout, MainLoop, Multiplier, SharedTile, Sums } from './tiled/parts.js';
export { simtKernel } from './tiled/simt.js';
export { tiledKernel, type TiledKernel } from './tiled/tiled.js';
