// Recipes for the parts of a convolution, and one recipe for them all. A forward convolution has a single part.
import { byteWidth } from '@warpweft/dtype';
import { roundUp } from '@warpweft/tensor/internal';

import { CACHE_LINE_BYTES } from '../../engine.js';
import type { GemmJob, Microkernel } from '../../jobs/jobs.js';
import { axis, countOf, denseBatch, distinct, hasRowsOf, type Matrix } from '../../jobs/matrix.js';
import { mapJob, plainOutput } from '../elementwise.js';
import { recipeOf, type Setting } from '../gemm.js';
import { packedJob, prepackedRecipe } from '../packed.js';
import type { Recipe } from '../recipe.js';
import { hasFewPixels, productByFeature, productByPixel, tapsOf, type Correlation } from './correlation.js';
import { depthwiseJob, directJob } from './direct.js';
import { stencilJob } from './stencil.js';

/** Works out one part, whose derived weights may start at element `offset`. */
export type PartPlanner = (setting: Setting, part: Correlation, offset: number) => Recipe;

/** Copies weights that would have to be gathered again and again into plain rows first. */
function withDenseWeights(job: GemmJob, setting: Setting, { weight, images }: Correlation, offset: number): Recipe {
  const { a, grid, depth } = job;
  const isReused = weight.constant || (!setting.isCompact && images * grid.columns > 2 * grid.blockColumns);
  if (!isReused || depth === 0 || hasRowsOf(a, a.dtype)) return recipeOf(job);

  const axes = { batch: denseBatch(a, grid.rows * depth), rows: [axis(grid.rows, depth)], columns: [axis(depth, 1)] };
  const dense: Matrix = { operand: 'derived', dtype: a.dtype, offset, ...axes };
  const copy = mapJob(distinct(a), plainOutput(distinct(dense)), a.dtype, setting.machine);
  const byteLength = countOf(distinct(a).batch) * grid.rows * depth * byteWidth(a.dtype);
  return recipeOf({ ...job, a: dense }, { source: 'second', isConstant: weight.constant, byteLength, jobs: [copy] });
}

export const byFeature: PartPlanner = (setting, part, offset) => {
  const product = productByFeature(part, { joinsImages: hasFewPixels(part) });
  return withDenseWeights(packedJob({ ...setting, product }), setting, part, offset);
};

export function byPixel(tapsFirst: boolean): PartPlanner {
  return (setting, part, offset) => {
    const task = { ...setting, product: productByPixel(part, { tapsFirst }) };
    return part.weight.constant ? prepackedRecipe(task, offset) : recipeOf(packedJob(task));
  };
}

export const staged: PartPlanner = (setting, part, offset) =>
  withDenseWeights(directJob(setting, part), setting, part, offset);

export const byChannel: PartPlanner = (setting, part) => ({ jobs: [depthwiseJob(setting, part)] });

export const byPlane: PartPlanner = (setting, part) => ({ jobs: [stencilJob(setting, part)] });

/** Parts that sum nothing have only an epilogue, for which the `general` kernel stands in. */
export function joinParts(
  setting: Setting,
  parts: readonly Correlation[],
  plan: PartPlanner,
  general: Microkernel,
): Recipe {
  let byteLength = 0;
  const recipes = parts.map((part) => {
    const offset = byteLength / byteWidth(part.weight.dtype);
    const isEmpty = part.channels * tapsOf(part) === 0;
    const recipe = isEmpty ? byFeature({ ...setting, kernel: general }, part, offset) : plan(setting, part, offset);
    byteLength += roundUp(recipe.derived?.byteLength ?? 0, CACHE_LINE_BYTES);
    return recipe;
  });
  const copies = recipes.flatMap(({ derived }) => derived ?? []);
  return {
    jobs: recipes.flatMap(({ jobs }) => jobs),
    derived: copies.length > 0 ? { ...copies[0], byteLength, jobs: copies.flatMap(({ jobs }) => jobs) } : undefined,
    tile: setting.request.tile ?? recipes[0].tile,
  };
}
