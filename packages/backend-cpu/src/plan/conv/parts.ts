// Plans for the parts of a convolution, and one plan for them all. A forward convolution has a single part.
import { byteWidth } from '@warpweft/dtype';
import { roundUp } from '@warpweft/tensor/internal';

import { CACHE_LINE_BYTES } from '../../engine.js';
import type { GemmJob, Microkernel } from '../../jobs/jobs.js';
import { axis, countOf, denseBatch, distinct, hasRowsOf, type Matrix } from '../../jobs/matrix.js';
import { mapJob } from '../elementwise.js';
import { planOf, type GemmContext } from '../gemm.js';
import { packedJob, prepackedPlan } from '../packed.js';
import type { CpuPlan } from '../plan.js';
import { DERIVED, SECOND } from '../product.js';
import { hasFewPixels, productByFeature, productByPixel, tapsOf, type Correlation } from './correlation.js';
import { directJob } from './direct.js';
import { stencilJob } from './stencil.js';

/** Works out one part, whose derived weights may start at element `offset`. */
export type PartPlanner = (context: GemmContext, part: Correlation, offset: number) => CpuPlan;

/** Copies weights that would have to be gathered again and again into plain rows first. */
function withDenseWeights(
  job: GemmJob,
  context: GemmContext,
  { weight, images }: Correlation,
  offset: number,
): CpuPlan {
  const { a, grid, depth } = job;
  const isReused = weight.constant || (!context.isCompact && images * grid.columns > 2 * grid.blockColumns);
  if (!a || !isReused || depth === 0 || hasRowsOf(a, a.dtype)) return planOf(job);

  const axes = { batch: denseBatch(a, grid.rows * depth), rows: [axis(grid.rows, depth)], columns: [axis(depth, 1)] };
  const dense: Matrix = { operand: DERIVED, dtype: a.dtype, offset, ...axes };
  const copy = mapJob(distinct(a), distinct(dense), a.dtype, context.machine);
  const byteLength = countOf(distinct(a).batch) * grid.rows * depth * byteWidth(a.dtype);
  return planOf({ ...job, a: dense }, { source: SECOND, isConstant: weight.constant, byteLength, jobs: [copy] });
}

export const byFeature: PartPlanner = (context, part, offset) => {
  const product = productByFeature(part, { joinsImages: hasFewPixels(part) });
  return withDenseWeights(packedJob({ ...context, product }), context, part, offset);
};

export function byPixel(tapsFirst: boolean): PartPlanner {
  return (context, part, offset) => {
    const problem = { ...context, product: productByPixel(part, { tapsFirst }) };
    return part.weight.constant ? prepackedPlan(problem, offset) : planOf(packedJob(problem));
  };
}

export const staged: PartPlanner = (context, part, offset) =>
  withDenseWeights(directJob(context, part), context, part, offset);

export const byPlane: PartPlanner = (context, part) => ({ jobs: [stencilJob(context, part)] });

/** Parts that sum nothing have only an epilogue, for which the `general` kernel stands in. */
export function joinParts(
  context: GemmContext,
  parts: readonly Correlation[],
  planPart: PartPlanner,
  general: Microkernel,
): CpuPlan {
  let byteLength = 0;
  const plans = parts.map((part) => {
    const offset = byteLength / byteWidth(part.weight.dtype);
    const isEmpty = part.channels * tapsOf(part) === 0;
    const plan = isEmpty ? byFeature({ ...context, kernel: general }, part, offset) : planPart(context, part, offset);
    byteLength += roundUp(plan.derived?.byteLength ?? 0, CACHE_LINE_BYTES);
    return plan;
  });
  const copies = plans.flatMap(({ derived }) => derived ?? []);
  return {
    jobs: plans.flatMap(({ jobs }) => jobs),
    derived: copies.length > 0 ? { ...copies[0], byteLength, jobs: copies.flatMap(({ jobs }) => jobs) } : undefined,
    tile: context.request.tile ?? plans[0].tile,
  };
}
