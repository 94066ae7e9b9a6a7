// Recognises counted loops. Each is seen as a body that ends in the exit test, and a straight run of blocks, the
// link, that completes the cycle:
//
//   tested at the bottom:   header = start → … → test → link → header
//   tested at the top:      header → link, which ends in the test → start → … → header
//
// Copies of the loop hand over to one another at `start`.
import type { BasicBlock } from '../../analysis/flow-graph.js';
import type { Liveness } from '../../analysis/liveness.js';
import type { Loop } from '../../analysis/loops.js';
import { registerOf, type ResolvedInstruction } from '../../analysis/operations.js';
import type { Values } from '../../analysis/values.js';
import { negatePredicate } from '../../syntax/operands.js';
import type { Register } from '../../syntax/tree.js';
import type { Analysis } from '../pass.js';
import { findComparison, negateComparison, type Comparison } from './comparison.js';
import { Induction } from './induction.js';
import type { InsertionPoint } from './expression.js';

/** `host` is the conditional jump of the exit test. */
export interface CountedLoop extends InsertionPoint {
  readonly loop: Loop;
  /** Each after those that dominate it. */
  readonly blocks: ReadonlySet<BasicBlock>;
  readonly isTopTested: boolean;
  readonly link: ReadonlySet<BasicBlock>;
  /** The loop goes on while this holds. */
  readonly exit: Comparison;
  /** The host's guard, negated if need be so that it holds when the loop goes on. */
  readonly stays: Register;
}

/** A loop with more exits than this is not searched further for the one that counts. */
const MAX_EXITS = 8;

/** Every way to see the loop as a counted one. */
export function findCountedLoops(
  loop: Loop,
  blocks: ReadonlySet<BasicBlock>,
  analysis: Analysis,
  liveness: Liveness,
): CountedLoop[] {
  const { graph, values } = analysis;
  const induction = new Induction(analysis, loop, blocks);
  const exiting = loop.ownBlocks.filter(
    (block) =>
      block.successors.some((next) => !blocks.has(next)) &&
      loop.latches.every((latch) => graph.dominators.dominates(block, latch)),
  );
  return exiting.slice(0, MAX_EXITS).flatMap((block) => {
    const host = block.operations[block.operations.length - 1];
    const { guard } = host.instruction;
    const next = block.successors.find((successor) => blocks.has(successor));
    if (!guard || !next) return [];
    const stays = next === graph.blockAt(host.targets[0]) ? guard : negatePredicate(guard);
    const bottomLink = straightRun(next, loop.header);
    const topLink = straightRun(loop.header, block);
    const views = [
      ...(bottomLink ? [{ isTopTested: false, start: loop.header, link: new Set(bottomLink) }] : []),
      ...(topLink ? [{ isTopTested: true, start: next, link: new Set([...topLink, block]) }] : []),
    ];
    return views.flatMap((view) => {
      const counted = { ...view, analysis, liveness, induction, host, loop, blocks, stays };
      const source = findSource(host, stays, values);
      const comparison = source && findComparison(source.setp, counted);
      const exit = comparison && (source.isNegated ? negateComparison(comparison) : comparison);
      return exit && approachesBound(exit) ? [{ ...counted, exit }] : [];
    });
  });
}

/** The blocks from `first` up to `end`, without it, if there is no choice on the way. */
function straightRun(first: BasicBlock, end: BasicBlock): BasicBlock[] | undefined {
  const run: BasicBlock[] = [];
  for (let block = first; block !== end; block = block.successors[0]) {
    if (block.successors.length !== 1) return undefined;
    run.push(block);
  }
  return run;
}

/** The plain comparison that a predicate comes from, through any `not` and `mov`. */
function findSource(
  reader: ResolvedInstruction,
  predicate: Register,
  values: Values,
): { setp: ResolvedInstruction; isNegated: boolean } | undefined {
  let isNegated = false;
  for (let [operation, operand] = [reader, predicate]; ;) {
    const value = values.ofOperand(operation, operand);
    if (value?.kind !== 'written' || value.operation.writesPartly) return undefined;
    operation = value.operation;
    const { op, operands } = operation.instruction;
    isNegated = isNegated !== ((operand.negation !== undefined) !== (op === 'not'));
    if (op === 'setp') {
      const isComplement =
        operands[0].kind === 'pair' && registerOf(operation, operands[0].elements[1]) === value.register;
      return operands.length === 3 ? { setp: operation, isNegated: isNegated !== isComplement } : undefined;
    }
    if ((op !== 'not' && op !== 'mov') || operands[1].kind !== 'register') return undefined;
    operand = operands[1];
  }
}

function approachesBound({ relation, step }: Comparison): boolean {
  return relation === 'ne' || (step > 0n ? ['lt', 'le'] : ['gt', 'ge']).includes(relation);
}
