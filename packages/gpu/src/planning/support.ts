// Whether a tiled scheme fits a problem and a device, and if not, why.
import { threadsPerBlock } from '@warpweft/gemm';

import { allowsWideLoads } from '../addressing/access.js';
import { valueTypeOf } from '../numerics/elements.js';
import { directionOf, sumDTypeOf, type Contraction } from '../product/contraction.js';
import type { TiledScheme } from '../tiled/scheme.js';
import type { GpuTarget } from './target.js';

/** Each is a register, and each is written out in the source. */
const MAX_VALUES_PER_THREAD = 1024;

type Support = { readonly ok: true } | { readonly ok: false; readonly reason: string };

export function supportOf(scheme: TiledScheme, problem: Contraction, target: GpuTarget): Support {
  const { dtype, lhs, rhs } = problem;
  const sumDType = sumDTypeOf(problem);
  if (scheme.dtypes && !scheme.dtypes.includes(dtype)) {
    return { ok: false, reason: `${scheme.name} does not take ${dtype}` };
  }
  if (scheme.needsWideLoads && ![lhs, rhs].every((access) => allowsWideLoads(access, directionOf(access)))) {
    return { ok: false, reason: `${scheme.name} needs operands that it can read 16 bytes at a time` };
  }
  const { blockM, blockN, blockK, threadM, threadN } = scheme.tile;
  const threads = threadsPerBlock(scheme.tile);
  const factors = { dtype, sumType: valueTypeOf(sumDType), lhsAlong: directionOf(lhs), rhsAlong: directionOf(rhs) };
  const needs = [
    [threads, target.maxThreadsPerBlock, 'threads in a block'],
    [scheme.sharedBytes(factors), target.maxSharedBytes, 'bytes of shared memory'],
    [
      Math.max(threadM * threadN, Math.ceil((Math.max(blockM, blockN) * blockK) / threads)),
      MAX_VALUES_PER_THREAD,
      'values in one thread',
    ],
  ] as const;
  const unmet = needs.find(([needed, limit]) => needed > limit);
  return unmet
    ? { ok: false, reason: `the tile needs ${unmet[0]} ${unmet[2]}, and this device allows ${unmet[1]}` }
    : { ok: true };
}
