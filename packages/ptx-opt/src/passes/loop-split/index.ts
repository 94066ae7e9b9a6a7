// Splits a counted loop whose body tests the counter against an invariant into two loops without that test.
// Each loop is split at most once, inner loops first.
import { Liveness } from '../../analysis/liveness.js';
import { blocksOf, findLoops, type Loop } from '../../analysis/loops.js';
import type { ResolvedInstruction } from '../../analysis/operations.js';
import { Uniformity } from '../../analysis/uniformity.js';
import { isCollective } from '../../syntax/instruction-set.js';
import type { PtxFunction, Statement } from '../../syntax/tree.js';
import type { Edit } from '../edit.js';
import { mention, type Analysis, type PassContext } from '../pass.js';
import { findScopeObstacle, LoopCopier } from './copier.js';
import { findCountedLoops, type CountedLoop } from './counted-loop.js';
import { removeDeadCode } from './dead-code.js';
import { enter, type Split } from './handover.js';
import { fitsSequence, inSequence } from './in-sequence.js';
import { inStretches } from './in-stretches.js';
import { DEFAULT_SPLIT_THRESHOLD, isSplitProfitable } from './rules.js';
import { findSplitPoints, type SplitPoint } from './split-point.js';

/** A longer loop gains nothing from one test less. The limit also bounds the growth of a nest of split loops. */
const MAX_LOOP_INSTRUCTIONS = 4096;
/** The analysis of a nest costs the cube of its depth. */
const MAX_LOOP_DEPTH = 24;
/** Compilers follow a loop unrolled by up to 8 with one that counts `n & 7` down to zero. */
const MAX_REMAINDER = 7n;

interface Facts extends Analysis {
  readonly liveness: Liveness;
  readonly uniformity: () => Uniformity;
}

interface Plan {
  readonly counted: CountedLoop;
  readonly point: SplitPoint;
  readonly operations: readonly ResolvedInstruction[];
  readonly otherPoints: readonly SplitPoint[];
}

export function splitInFunction(original: PtxFunction, context: PassContext): PtxFunction {
  let fn = original;
  const deepest = findLoops(context.analyse(fn).graph).reduce((most, { depth }) => Math.max(most, depth), 0);
  if (deepest > MAX_LOOP_DEPTH) {
    context.note('kept', fn.line, `no loop is split: they nest more than ${MAX_LOOP_DEPTH} deep`);
    return fn;
  }
  // Splitting adds loops only at the same depth or deeper, so no copy is ever split again.
  for (let depth = deepest; depth > 0; depth--) {
    const { split, generated } = splitAtDepth(depth, fn, context);
    if (split !== fn) fn = removeDeadCode(split, generated, context);
  }
  return fn;
}

function splitAtDepth(
  depth: number,
  fn: PtxFunction,
  context: PassContext,
): { split: PtxFunction; generated: Set<Statement> } {
  const { graph, values } = context.analyse(fn);
  let uniformity: Uniformity | undefined;
  const facts: Facts = {
    graph,
    values,
    liveness: new Liveness(graph, values),
    uniformity: () =>
      (uniformity ??= new Uniformity(
        graph,
        values,
        ({ instruction, role }) => role === 'unknown' || isCollective(instruction),
      )),
  };
  const edit = context.edit(fn, 'split');
  const loops = findLoops(graph).filter((loop) => loop.depth === depth);
  const generated = loops.reverse().flatMap((loop) => {
    const line = loop.header.operations[0].instruction.line;
    const plan = planSplit(loop, facts);
    if (typeof plan !== 'string') return applySplit(plan, line, edit, context);
    context.note('kept', line, `loop not split: ${plan}`);
    return [];
  });
  return { split: edit.apply(), generated: new Set(generated) };
}

/** A plan, or the reason why there is none. */
function planSplit(loop: Loop, facts: Facts): Plan | string {
  if (loop.instructionCount > MAX_LOOP_INSTRUCTIONS) return `it has more than ${MAX_LOOP_INSTRUCTIONS} instructions`;
  const { dominators } = facts.graph;
  const blocks = new Set([...blocksOf(loop)].sort((a, b) => dominators.positionOf(a) - dominators.positionOf(b)));
  const operations = [...blocks].flatMap((block) => block.operations);
  const unknown = operations.find(({ role }) => role === 'unknown');
  if (unknown) return `it holds the unknown instruction ${mention(unknown)}`;

  const views = findCountedLoops(loop, blocks, facts, facts.liveness);
  if (views.length === 0) return 'it is not counted: no test at its top or bottom compares a counter with an invariant';
  const candidates = views.flatMap((counted) => findSplitPoints(counted).map((point) => ({ counted, point })));
  if (candidates.length === 0) return 'its body does not test a rising counter against an invariant bound';
  if (!isSplitProfitable(operations.map(({ instruction }) => instruction))) {
    return `it has no heavy operation, and fewer than ${DEFAULT_SPLIT_THRESHOLD} instructions`;
  }
  if (views.some(isRemainderLoop)) return 'it only runs the few iterations that unrolling left over';

  const collective = operations.find(({ instruction }) => isCollective(instruction));
  const staysTogether = ({ counted, point }: Pick<Plan, 'counted' | 'point'>): boolean =>
    [counted.exit, ...point.tests].every(({ setp }) => !facts.uniformity().inputsVary(setp)) &&
    !facts.uniformity().isDivergent(counted.host);
  const chosen = collective ? candidates.find(staysTogether) : candidates[0];
  if (!chosen)
    return `threads may disagree on the split point, and would not meet at the same ${mention(collective ?? operations[0])}`;
  const otherPoints = candidates
    .filter((other) => other.counted === chosen.counted && other !== chosen)
    .map(({ point }) => point);
  return findScopeObstacle(chosen.counted, operations) ?? { ...chosen, operations, otherPoints };
}

function isRemainderLoop({ exit, induction }: CountedLoop): boolean {
  const count = induction.initialValueOf(exit.counter.root)?.root;
  if (exit.relation !== 'ne' || exit.step !== -1n || count?.kind !== 'written') return false;
  const { op, operands } = count.operation.instruction;
  return (
    op === 'and' && operands[2].kind === 'integer' && operands[2].value >= 0n && operands[2].value <= MAX_REMAINDER
  );
}

function applySplit(
  { counted, point, operations, otherPoints }: Plan,
  line: number | undefined,
  edit: Edit,
  context: PassContext,
): Statement[] {
  const more = point.tests.length > 1 ? ` and ${point.tests.length - 1} more like it` : '';
  context.note('changed', line, `loop split on the ${mention(point.lowest.setp)}${more}`);
  for (const { lowest } of otherPoints)
    context.note('kept', lowest.setp.instruction.line, 'test stays: its loop is split on another');
  const split: Split = { counted, point, edit, copier: new LoopCopier(counted, operations, edit) };
  const dispatch = edit.newLabel('dispatch');
  const arrange = fitsSequence(split) ? inSequence : inStretches;
  return split.copier.replaceLoop([...enter(split, dispatch), ...arrange(split, dispatch)]);
}
