// The seams of the tiled kernel. A backend with matrix instructions writes a multiplier, and one with asynchronous
// copies a main loop. The loaders, the epilogue, split-K and every convolution come with them unchanged.
import type { DType } from '@warpweft/dtype';
import type { KernelBuilder, NumberType, SharedMemory, Value } from '@warpweft/kernel-ir';
import type { TileConfig } from '@warpweft/tensor/backend';

import type { Accessor } from '../addressing/accessor.js';
import type { Encoder } from '../product/epilogue.js';
import type { DepthRange } from '../product/kernel.js';
import type { Loader } from './loader.js';

/** Where a multiplier wants one operand's tile: any layout, padded or swizzled, in one or more stages. */
export interface SharedTile {
  readonly memory: SharedMemory;
  /** Along LINE or DEPTH, an aligned run of `vector` elements is one aligned vector in `memory`. */
  readonly along: number;
  readonly vector: number;
  /** Set where storing single elements would be slow. Each thread then loads whole vectors of the tile. */
  readonly needsWholeVectors?: boolean;
  /** The arguments and the result are `u32`. */
  indexOf(stage: Value, line: Value, depth: Value): Value;
  /** What to keep for an element that was loaded as `raw`. */
  convert(raw: Value): Value;
  /** Where a vector is kept as one word of `memory`. It needs whole vectors, and `indexOf` then counts words. */
  pack?(vector: readonly Value[]): Value;
}

/** One thread's finished sums: every pair of its rows and columns. */
export interface Sums {
  /** By row, then column. */
  readonly values: readonly (readonly Value[])[];
  /** The columns come in aligned runs of this many neighbours, a power of two. */
  readonly run: number;
  /** Where in the block's tile the thread's `position`-th row is. */
  row(position: Value): Value;
  column(position: Value): Value;
  /** Stands in for `encodeElement`, where the target has a quicker way to the same rounding. */
  readonly encode?: Encoder;
}

export interface Multiplier {
  readonly lhs: SharedTile;
  readonly rhs: SharedTile;
  /** Adds the product of one stage's tiles to the sums. */
  accumulate(stage: Value): void;
  /** Called once. Other threads may still be reading the tiles, so reusing their memory takes a barrier. */
  finish(): Sums;
}

/** What a multiplier may know of one operand. */
export interface Factor {
  readonly dtype: DType;
  /** The direction in which its loader reads: LINE or DEPTH. */
  readonly along: number;
}

export interface Factors {
  readonly lhs: Factor;
  readonly rhs: Factor;
  readonly sumType: NumberType;
}

export interface MainLoopParts {
  readonly loaders: readonly Loader[];
  readonly multiplier: Multiplier;
  readonly depth: DepthRange;
  readonly blockK: number;
}

/** Takes the tiles of `depth` through the multiplier, in ascending order. The range may be empty. */
export type MainLoop = (k: KernelBuilder, parts: MainLoopParts) => void;

/** Overrides how a loader spreads a tile over the threads. */
export interface LoaderLayout {
  /** Neighbouring threads lie along LINE or DEPTH. */
  readonly along: number;
  /** Each takes this many neighbouring elements: a power of two that divides the tile. */
  readonly run: number;
  /** And this many neighbours in the other direction; 1 by default. */
  readonly crossRun?: number;
  /** Finds neighbouring taps by counting, not dividing. Only for a main loop whose tiles never start below depth 0. */
  readonly countsTaps?: boolean;
}

export interface TiledParts {
  /** Tells it from every kernel that emits other code. */
  readonly name: string;
  /** The block has one thread for each `threadM` × `threadN` sums. */
  readonly tile: TileConfig;
  readonly order: 'sequential' | 'reordered';
  /** Set where it uses matrix instructions, which then check themselves against the portable kernel at first use. */
  readonly family?: string;
  /** How many times faster than with plain multiply-adds it gets through a tile; 1 by default. */
  readonly speedup?: number;
  /** The operands that it takes, the likeliest first; all by default. */
  readonly dtypes?: readonly DType[];
  readonly needsOneDType?: boolean;
  /** Offers it only where strides allow loads of 16 bytes, since narrower ones would take too many registers. */
  readonly needsWideLoads?: boolean;
  /** One for both operands, or a choice for each, where undefined leaves it to the loader. */
  readonly loaderLayout?: LoaderLayout | ((operand: Accessor) => LoaderLayout | undefined);
  readonly mainLoop: MainLoop;
  sharedBytes(factors: Factors): number;
  multiplier(k: KernelBuilder, factors: Factors): Multiplier;
}
