// Recognises a `setp` that compares a counter with a loop invariant.
import type { ResolvedInstruction } from '../../analysis/operations.js';
import type { Operand } from '../../syntax/tree.js';
import type { Displaced } from './induction.js';
import type { IntegerType } from './integers.js';
import { findExpression, type Expression, type InsertionPoint } from './expression.js';
import { loopPredicateOf, type LoopPredicate } from './rules.js';

export type Relation = LoopPredicate | 'eq' | 'ne';

export interface Side extends Partial<Displaced> {
  readonly operand: Operand;
  readonly expression: Expression;
}

/** `counter relation bound`, whichever way round it was written. */
export interface Comparison {
  readonly setp: ResolvedInstruction;
  readonly type: IntegerType;
  readonly relation: Relation;
  readonly counter: Side;
  readonly bound: Side;
  /** Signed, and never 0. */
  readonly step: bigint;
}

const MIRRORED: Record<Relation, Relation> = { lt: 'gt', le: 'ge', gt: 'lt', ge: 'le', eq: 'eq', ne: 'ne' };
const NEGATED: Record<Relation, Relation> = { lt: 'ge', le: 'gt', gt: 'le', ge: 'lt', eq: 'ne', ne: 'eq' };

export function negateComparison(comparison: Comparison): Comparison {
  return { ...comparison, relation: NEGATED[comparison.relation] };
}

export function findComparison(setp: ResolvedInstruction, insertion: InsertionPoint): Comparison | undefined {
  const { op, modifiers, operands } = setp.instruction;
  if (op !== 'setp' || setp.role !== 'pure' || setp.writesPartly) return undefined;
  const type = modifiers.find((modifier) => /^[bsu](?:16|32|64)$/.test(modifier));
  const written = modifiers.map(relationOf).find((relation) => relation !== undefined);
  if (!type || !written) return undefined;

  const bits = Number(type.slice(1));
  const [left, right] = [operands[1], operands[2]].map((operand) => insertion.induction.stepOf(setp, operand));
  if (left === undefined || right === undefined || (left === 0n) === (right === 0n)) return undefined;
  const step = BigInt.asIntN(bits, left + right);
  const [counter, bound] = (right === 0n ? [1, 2] : [2, 1]).map((position) =>
    findSide(setp, operands[position], insertion),
  );
  if (step === 0n || !counter || !bound) return undefined;
  const signed = type.startsWith('s') && !modifiers.some((modifier) => /^(?:lo|ls|hi|hs)$/.test(modifier));
  return { setp, type: { bits, signed }, relation: right === 0n ? written : MIRRORED[written], counter, bound, step };
}

function relationOf(modifier: string): Relation | undefined {
  return modifier === 'eq' || modifier === 'ne' ? modifier : loopPredicateOf(modifier);
}

function findSide(setp: ResolvedInstruction, operand: Operand, insertion: InsertionPoint): Side | undefined {
  const expression = findExpression(insertion, setp, operand);
  return expression && { operand, expression, ...insertion.induction.displacementOf(setp, operand) };
}
