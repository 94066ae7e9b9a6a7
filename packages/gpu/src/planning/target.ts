// What a GPU backend tells the shared planner about its device.
import { WarpweftError, type DType } from '@warpweft/dtype';
import type { Grid } from '@warpweft/kernel-ir';
import type { TileConfig } from '@warpweft/tensor/backend';
import { FLOAT_DTYPES } from '@warpweft/tensor/internal';

import type { ProductKernel } from '../product/kernel.js';
import type { TiledKernel } from '../tiled/tiled.js';

/** A device as plain facts, so that planning is a pure function and tests without a GPU. */
export interface GpuTarget {
  readonly backend: string;
  readonly matmulDTypes: readonly DType[];
  /** For convolutions, im2col and col2im. */
  readonly convDTypes: readonly DType[];
  readonly hasFloat64: boolean;
  /** Without it, the printer still has to add, multiply, compare and convert between integers of 64 bits. */
  readonly hasInt64: boolean;
  readonly maxThreadsPerBlock: number;
  readonly maxSharedBytes: number;
  readonly maxGrid: Grid;
  /** The most that one kernel can reach of one operand. */
  readonly maxOperandBytes: number;
  /** About how many threads keep the whole device busy. Launches with fewer take smaller tiles, or split depth. */
  readonly threadsToFill: number;
  /**
   * Where a system resets a GPU that stays busy: about how many instructions, over all threads, one launch may take.
   * A longer one is cut into parts.
   */
  readonly maxLaunchWork?: number;
  /** Where threads can shuffle: every aligned run of this many is within one subgroup. */
  readonly subgroupSize?: number;
  /** The candidates for a tiled product. Those that do not fit the device or the problem are passed over. */
  readonly tiledKernels: readonly TiledKernel[];
  /** Further candidates, for products that skip no terms. */
  readonly otherKernels?: readonly ProductKernel[];
  /** The kernel for a tile that the caller forces. It may refuse the tile by throwing. */
  kernelFor(tile: TileConfig): TiledKernel;
}

export function checkSupported(
  operation: string,
  dtype: DType,
  supported: readonly DType[],
  { backend }: GpuTarget,
): void {
  if (supported.includes(dtype)) return;
  const problem = `${backend} cannot compute in ${dtype}; it takes ${supported.join(', ')}`;
  throw new WarpweftError('UNSUPPORTED_DTYPE', `${operation}: ${problem}`);
}

/** For a kernel that takes every float of 16 bits or more that the device has. */
export function checkFloat(operation: string, dtype: DType, target: GpuTarget): void {
  const floats = FLOAT_DTYPES.filter((each) => each !== 'float64' || target.hasFloat64);
  checkSupported(operation, dtype, floats, target);
}
