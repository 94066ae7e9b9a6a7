// The arithmetic and the judgement behind loop splitting, usable without a loop.
import { WarpweftError } from '@warpweft/dtype';
import { show } from '@warpweft/dtype/internal';

import { checkStatements } from '../../syntax/check-tree.js';
import { instructionsOf } from '../../syntax/statements.js';
import type { Statement } from '../../syntax/tree.js';

/** A comparison whose outcome changes at most once as a counter rises. */
export type LoopPredicate = 'lt' | 'le' | 'gt' | 'ge';

/** A light loop needs this many instructions before saving one or two of them is worth a second copy. */
export const DEFAULT_SPLIT_THRESHOLD = 8;

const SPELLINGS: Record<LoopPredicate, readonly string[]> = {
  lt: ['lt', 'lo', '<'],
  le: ['le', 'ls', '<='],
  gt: ['gt', 'hi', '>'],
  ge: ['ge', 'hs', '>='],
};
const HEAVY = ['ld', 'ldu', 'st', 'ldmatrix', 'stmatrix', 'mma', 'wmma', 'wgmma'];

/** The predicate that a `setp` comparison stands for, signed or unsigned; undefined for the others, such as 'eq'. */
export function loopPredicateOf(comparison: string): LoopPredicate | undefined {
  if (typeof comparison !== 'string') {
    throw new WarpweftError(
      'INVALID_ARGUMENT',
      `loopPredicateOf: expected a comparison such as 'lt', got ${show(comparison)}`,
    );
  }
  return (['lt', 'le', 'gt', 'ge'] as const).find((predicate) =>
    SPELLINGS[predicate].includes(comparison.replace(/^\./, '')),
  );
}

/** The first of `lower`, `lower + step`, … that is not below `split`. */
export function alignSplitPoint(split: number, lower: number, step: number): number;
export function alignSplitPoint(split: bigint, lower: bigint, step: bigint): bigint;
export function alignSplitPoint(
  split: number | bigint,
  lower: number | bigint,
  step: number | bigint,
): number | bigint {
  const [from, to, stride] = [whole('lower', lower), whole('split', split), whole('step', step)];
  if (stride <= 0n)
    throw new WarpweftError('INVALID_ARGUMENT', `alignSplitPoint: step must be positive, got ${show(step)}`);
  const aligned = to <= from ? from : from + ((to - from + stride - 1n) / stride) * stride;
  if (typeof split === 'bigint') return aligned;
  if (Number.isSafeInteger(Number(aligned))) return Number(aligned);
  throw new WarpweftError('INVALID_ARGUMENT', `alignSplitPoint: ${aligned} is too large for a number; pass bigints`);
}

/** Whether a loop body has a load, a store or a matrix instruction, or at least `threshold` instructions. */
export function isSplitProfitable(instructions: readonly Statement[], threshold = DEFAULT_SPLIT_THRESHOLD): boolean {
  checkStatements('isSplitProfitable', instructions);
  if (typeof threshold !== 'number' || !(threshold >= 0)) {
    throw new WarpweftError('INVALID_ARGUMENT', `isSplitProfitable: threshold must be a count, got ${show(threshold)}`);
  }
  const ops = instructionsOf(instructions).map(({ op }) => op);
  return ops.length >= threshold || ops.some((op) => HEAVY.includes(op));
}

function whole(name: string, value: unknown): bigint {
  if (typeof value === 'bigint' || (typeof value === 'number' && Number.isSafeInteger(value))) return BigInt(value);
  throw new WarpweftError('INVALID_ARGUMENT', `alignSplitPoint: ${name} must be an integer, got ${show(value)}`);
}
