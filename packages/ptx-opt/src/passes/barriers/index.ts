// Removes the barriers that order no conflicting accesses. Barriers are decided one at a time, each in the light of
// those already removed: of two in a row, either can go, but not both.
import { reachableFrom } from '../../analysis/dominators.js';
import type { FlowGraph } from '../../analysis/flow-graph.js';
import { findLoops } from '../../analysis/loops.js';
import type { ResolvedInstruction } from '../../analysis/operations.js';
import { Uniformity } from '../../analysis/uniformity.js';
import type { PtxFunction } from '../../syntax/tree.js';
import { mention, type Analysis, type PassContext } from '../pass.js';
import { Effects, isFullBarrier, type Accesses } from './effects.js';
import { MemoryOrder } from './memory-order.js';
import { RegionTable } from './regions.js';

/** What the driver provides for printf, assert and the heap. None of them waits for other threads. */
const SYSTEM_CALLS = ['vprintf', '__assertfail', 'malloc', 'free'];

export function eliminateInFunction(fn: PtxFunction, context: PassContext): PtxFunction {
  const analysis = context.analyse(fn);
  const { graph, values } = analysis;
  const barriers = graph.operations.filter((operation) => operation.role === 'barrier' && graph.canRun(operation));
  if (barriers.length === 0) return fn;

  const regions = new RegionTable();
  const uniformity = new Uniformity(graph, values, mayWaitAtBarrier);
  const order = buildOrder(analysis, uniformity, regions);
  const isOutOfStep = findOutOfStep(graph, uniformity);
  const reasonToKeep = (barrier: ResolvedInstruction): string | undefined => {
    if (!isFullBarrier(barrier)) return 'it is not a plain barrier for the whole block';
    if (barrier.writes.length > 0 || barrier.instruction.modifiers.includes('red'))
      return 'it also computes a reduction';
    if (fn.kind === 'func') return 'callers of a device function may depend on it';
    if (isOutOfStep(barrier)) return 'threads may take different paths to it, and pair it with another barrier';
    return findConflict(order.around(barrier), regions);
  };

  const edit = context.edit(fn, 'barrier');
  for (const barrier of innermostFirst(barriers, graph)) {
    const reason = reasonToKeep(barrier);
    context.note(
      reason ? 'kept' : 'changed',
      barrier.instruction.line,
      reason ?? 'removed: it orders no conflicting accesses',
    );
    if (reason) continue;
    order.remove(barrier);
    edit.replace(barrier, []);
  }
  return edit.apply();
}

function mayWaitAtBarrier({ role, instruction: { op, operands } }: ResolvedInstruction): boolean {
  if (op !== 'call') return role === 'barrier';
  return !operands.some((operand) => operand.kind === 'symbol' && SYSTEM_CALLS.includes(operand.name));
}

function buildOrder(analysis: Analysis, uniformity: Uniformity, regions: RegionTable): MemoryOrder {
  const order = new MemoryOrder(analysis.graph, new Effects(analysis, regions));
  for (const fork of analysis.graph.dominators.order) {
    const branch = fork.operations.at(-1);
    const exitPaths = fork.successors.filter((next) => !uniformity.leadsToMeeting(next));
    if (!branch || exitPaths.length === 0 || exitPaths.length === fork.successors.length) continue;
    if (branch.role === 'unknown' || uniformity.inputsVary(branch))
      for (const path of exitPaths) order.addEarlyExit(fork, path);
  }
  return order;
}

/**
 * Hardware pairs barriers by their number, not by their place in the code, and warp-specialised kernels rely on it.
 * From the first barrier that only some threads reach, there is no telling which barriers meet.
 */
function findOutOfStep(graph: FlowGraph, uniformity: Uniformity): (barrier: ResolvedInstruction) => boolean {
  const firstDivergent = new Map(
    graph.dominators.order.flatMap((block) => {
      const divergent = block.operations.find(
        (operation) => mayWaitAtBarrier(operation) && uniformity.isDivergent(operation),
      );
      return divergent ? [[block, divergent.index] as const] : [];
    }),
  );
  const later = reachableFrom(
    [...firstDivergent.keys()].flatMap(({ successors }) => successors),
    ({ successors }) => successors,
  );
  return (barrier) => {
    const block = graph.blockOf(barrier);
    return later.has(block) || barrier.index >= (firstDivergent.get(block) ?? Infinity);
  };
}

/** Where there is a choice, the barrier that runs more often is the one to go. */
function innermostFirst(barriers: readonly ResolvedInstruction[], graph: FlowGraph): ResolvedInstruction[] {
  const depths = new Map(
    findLoops(graph).flatMap(({ ownBlocks, depth }) => ownBlocks.map((block) => [block, depth] as const)),
  );
  const depthOf = (barrier: ResolvedInstruction): number => depths.get(graph.blockOf(barrier)) ?? 0;
  return barriers.toSorted((a, b) => depthOf(b) - depthOf(a));
}

function findConflict(
  { before, after }: { before: Accesses; after: Accesses },
  regions: RegionTable,
): string | undefined {
  const hazards = [
    ['a write', 'a read', before.writes & after.reads],
    ['a read', 'a write', before.reads & after.writes],
    ['a write', 'another write', before.writes & after.writes],
  ] as const;
  for (const [first, second, common] of hazards) {
    if (common !== 0n) return `it orders ${first} before ${second} of ${regions.describe(common)}`;
  }
  const opaque = before.opaque ?? after.opaque;
  if (!opaque) return undefined;
  return `the ${opaque.role === 'unknown' ? 'unknown instruction ' : ''}${mention(opaque)} may depend on it`;
}
