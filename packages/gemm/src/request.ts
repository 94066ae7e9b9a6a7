// The options that steer the choice of kernel.
import { show } from '@warpweft/dtype/internal';
import type { KernelRequest, TileConfig } from '@warpweft/tensor/backend';
import { checkChoice, checkInteger, invalidArgument, type Options } from '@warpweft/tensor/internal';

import { checkTileConfig } from './tile-config.js';

export interface KernelOptions {
  /** `'fast'` (the default) may reorder sums. `'sequential'` gives the same bits on every CPU, and on CUDA. */
  accumulation?: 'fast' | 'sequential';
  /** Forces a tile. */
  tile?: TileConfig;
  /** Forces a kernel, by a name from `plan.candidates`. */
  sku?: string;
  /** Caps scratch memory. */
  maxWorkspaceBytes?: number;
}

export const REQUEST_OPTIONS = ['accumulation', 'tile', 'sku', 'maxWorkspaceBytes'] as const;

export function resolveRequest(
  operation: string,
  { accumulation, tile, sku, maxWorkspaceBytes }: Options,
): KernelRequest {
  if (sku !== undefined && typeof sku !== 'string') {
    throw invalidArgument(operation, `sku must be a name from plan.candidates, got ${show(sku)}`);
  }
  const isUncapped = maxWorkspaceBytes === undefined || maxWorkspaceBytes === Infinity;
  return {
    accumulation: checkChoice(operation, 'accumulation', accumulation, ['fast', 'sequential']),
    tile: tile === undefined ? undefined : checkTileConfig(operation, tile),
    sku,
    maxWorkspaceBytes: isUncapped ? Infinity : checkInteger(operation, 'maxWorkspaceBytes', maxWorkspaceBytes, 0),
  };
}
