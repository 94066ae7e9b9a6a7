// Why a tiled kernel does not fit a problem or a device, if it does not.
import { allowsWideLoads } from '../addressing/access.js';
import { valueTypeOf } from '../numerics/elements.js';
import type { GpuTarget } from '../planning/target.js';
import { directionOf, sumDTypeOf, type Contraction } from '../product/contraction.js';
import type { TiledKernel } from './tiled.js';

/** Each is a register, and each is written out in the source. */
const MAX_VALUES_PER_THREAD = 1024;

export function obstacleTo(kernel: TiledKernel, problem: Contraction, target: GpuTarget): string | undefined {
  const { name, threads, dtypes } = kernel;
  const accesses = [problem.lhs, problem.rhs];
  const [lhs, rhs] = accesses.map((access) => ({ dtype: access.dtype, along: directionOf(access) }));
  const refused = [lhs, rhs].find(({ dtype }) => dtypes && !dtypes.includes(dtype));
  if (refused) return `${name} does not take ${refused.dtype}`;
  if (kernel.needsOneDType && lhs.dtype !== rhs.dtype) return `${name} needs operands of one dtype`;
  if (kernel.needsWideLoads && !accesses.every((access) => allowsWideLoads(access, directionOf(access)))) {
    return `${name} needs operands that it can read 16 bytes at a time`;
  }
  const { blockM, blockN, blockK, threadM, threadN } = kernel.tile;
  const factors = { lhs, rhs, sumType: valueTypeOf(sumDTypeOf(problem)) };
  const needs = [
    [threads, target.maxThreadsPerBlock, 'threads in a block'],
    [kernel.sharedBytes(factors), target.maxSharedBytes, 'bytes of shared memory'],
    [
      Math.max(threadM * threadN, Math.ceil((Math.max(blockM, blockN) * blockK) / threads)),
      MAX_VALUES_PER_THREAD,
      'values in one thread',
    ],
  ] as const;
  const unmet = needs.find(([needed, limit]) => needed > limit);
  return unmet && `the tile needs ${unmet[0]} ${unmet[2]}, and this device allows ${unmet[1]}`;
}
