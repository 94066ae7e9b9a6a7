// Chooses what to split a counted loop on.
import { registerOf, type ResolvedInstruction } from '../../analysis/operations.js';
import type { Value } from '../../analysis/values.js';
import { findComparison, type Comparison, type Side } from './comparison.js';
import type { CountedLoop } from './counted-loop.js';

/**
 * Tests of one counter against one bound, each of which holds either only below the bound or only from it on.
 * There are several when a loop is unrolled, and tests i, i + 1, and so on, up to less than a step apart.
 */
export interface SplitPoint {
  readonly tests: readonly Comparison[];
  /** The test of the smallest value, and how much larger the largest is. */
  readonly lowest: Comparison;
  readonly span: bigint;
  /** What "below the bound" means. */
  readonly below: 'lt' | 'le';
}

export function holdsBelow({ relation }: Comparison): boolean {
  return relation === 'lt' || relation === 'le';
}

/** The tests that decide something in the loop's body, grouped; the largest group first. */
export function findSplitPoints(counted: CountedLoop): SplitPoint[] {
  const groups: Comparison[][] = [];
  const deciding = findDecidingTests(counted);
  counted.analysis.graph.budget.spend(deciding.size ** 2);
  for (const setp of deciding) {
    const test = findComparison(setp, counted);
    if (!test || test.step < 0n || test.relation === 'eq' || test.relation === 'ne') continue;
    const group = groups.find((members) => members.every((member) => belongTogether(member, test)));
    if (group) group.push(test);
    else groups.push([test]);
  }
  return groups
    .sort((a, b) => b.length - a.length)
    .map((tests) => {
      const sorted = tests.toSorted((a, b) => Number(distance(b, a)));
      return {
        tests,
        lowest: sorted[0],
        span: distance(sorted[0], sorted[sorted.length - 1]),
        below: belowOf(sorted[0]),
      };
    });
}

/** The `setp`s whose result, or its negation, guards, selects or enters a condition in the body. */
function findDecidingTests({ analysis: { values }, blocks, link, host }: CountedLoop): Set<ResolvedInstruction> {
  const origins = new Map<Value | undefined, ResolvedInstruction>();
  const deciding = new Set<ResolvedInstruction>();
  for (const block of blocks) {
    const isBody = !link.has(block);
    for (const operation of block.operations) {
      const { op, modifiers, guard, operands } = operation.instruction;
      const inputs = ['selp', 'and', 'or', 'not', 'mov'].includes(op) ? operands.slice(1) : [];
      const [guarding, ...feeding] = [guard, ...inputs].map((operand) =>
        origins.get(values.ofOperand(operation, operand)),
      );
      const isCopy = op === 'not' || op === 'mov';
      const origin = op === 'setp' ? operation : isCopy ? feeding[0] : undefined;
      if (origin && !operation.writesPartly) {
        for (const register of operation.writes) origins.set(values.writtenBy(operation, register), origin);
      }
      if (!isBody || operation === host) continue;
      for (const setp of isCopy ? [guarding] : [guarding, ...feeding]) if (setp) deciding.add(setp);
      const isCombined = op === 'setp' && (modifiers.includes('and') || modifiers.includes('or'));
      if (isCombined && registerOf(operation, operands[0])) deciding.add(operation);
    }
  }
  return deciding;
}

function belowOf({ relation }: Comparison): 'lt' | 'le' {
  return relation === 'lt' || relation === 'ge' ? 'lt' : 'le';
}

function belongTogether(a: Comparison, b: Comparison): boolean {
  if (a.counter.root !== b.counter.root || a.type.signed !== b.type.signed || belowOf(a) !== belowOf(b)) return false;
  return isSameBound(a.bound, b.bound) && distance(a, b) < a.step && distance(b, a) < a.step;
}

function isSameBound(a: Side, b: Side): boolean {
  return a.offset !== undefined && a.offset === b.offset && a.root === b.root;
}

/** From the value that one test compares to that of another, of the same counter. */
export function distance(from: Comparison, to: Comparison): bigint {
  return BigInt.asIntN(from.type.bits, (to.counter.offset ?? 0n) - (from.counter.offset ?? 0n));
}
