import { show } from '@warpweft/dtype/internal';
import type { TileConfig } from '@warpweft/tensor/backend';
import { checkInteger, checkOptions, invalidArgument } from '@warpweft/tensor/internal';

function preset(blockM: number, blockN: number, blockK: number, threadM: number, threadN: number): TileConfig {
  return Object.freeze({ blockM, blockN, blockK, threadM, threadN });
}

/** Each works on its own backend, and `simple` on all. Left alone, a backend chooses whatever is fastest. */
export const tileConfigs = /* @__PURE__ */ Object.freeze({
  cuda: preset(128, 128, 8, 8, 8),
  webgpu: preset(64, 64, 8, 4, 4),
  cpuAvx: preset(48, 8, 8, 6, 8),
  cpuNeon: preset(32, 8, 8, 4, 8),
  simple: preset(32, 32, 8, 4, 4),
});

const SIZES = ['blockM', 'blockN', 'blockK', 'threadM', 'threadN'] as const;

export function checkTileConfig(operation: string, config: unknown): TileConfig {
  if (typeof config !== 'object' || config === null) {
    throw invalidArgument(operation, `tile must be a TileConfig, such as tileConfigs.simple; got ${show(config)}`);
  }
  const given = checkOptions(`${operation}: tile`, config, SIZES);
  const [blockM, blockN, blockK, threadM, threadN] = SIZES.map((size) => checkInteger(operation, size, given[size], 1));
  if (blockM % threadM !== 0)
    throw invalidArgument(operation, `blockM ${blockM} must be a multiple of threadM ${threadM}`);
  if (blockN % threadN !== 0)
    throw invalidArgument(operation, `blockN ${blockN} must be a multiple of threadN ${threadN}`);
  return preset(blockM, blockN, blockK, threadM, threadN);
}

/** Throws INVALID_ARGUMENT unless every size is a positive integer, and each block size a multiple of its thread size. */
export function validateTileConfig(config: TileConfig): void {
  checkTileConfig('validateTileConfig', config);
}

/** How many threads share a block: one per `threadM` × `threadN` part of it. */
export function threadsPerBlock(config: TileConfig): number {
  const { blockM, blockN, threadM, threadN } = checkTileConfig('threadsPerBlock', config);
  return (blockM / threadM) * (blockN / threadN);
}
