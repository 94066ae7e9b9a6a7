// Finds what may differ between the threads of a block. A value varies if it depends, through data or through
// control, on something that varies; control dependence is the post-dominance frontier.
//
// Only threads that are still on their way to a meeting point, such as a barrier, matter. So a branch that sends
// some threads off for good, like `if (row >= rows) return`, does not make the others diverge.
import { isBlockUniform } from '../syntax/instruction-set.js';
import { forEachName } from '../syntax/operands.js';
import { DominatorTree, reachableFrom } from './dominators.js';
import { Fixpoint, type Equation } from './fixpoint.js';
import type { BasicBlock, FlowGraph } from './flow-graph.js';
import type { ResolvedInstruction } from './operations.js';
import type { Value, Values } from './values.js';

/** A block "varies" when some threads may run it while others pass it by. */
type Node = Value | BasicBlock;

const VARIES: Equation<Node, boolean> = { sources: [], evaluate: () => true };
const STRONG_ACCESS = ['volatile', 'relaxed', 'acquire', 'release', 'acq_rel'];

export class Uniformity {
  private readonly graph: FlowGraph;
  private readonly values: Values;
  private readonly beforeMeeting: ReadonlySet<BasicBlock>;
  /** The blocks from which more than one way leads to a meeting point. */
  private readonly partings: ReadonlySet<BasicBlock>;
  private readonly postDominators: DominatorTree<BasicBlock>;
  private readonly memoryIsSettled: boolean;
  private readonly solver: Fixpoint<Node, boolean>;

  constructor(graph: FlowGraph, values: Values, isMeetingPoint: (operation: ResolvedInstruction) => boolean) {
    this.graph = graph;
    this.values = values;
    const meetings = graph.dominators.order.filter(({ operations }) => operations.some(isMeetingPoint));
    this.beforeMeeting = reachableFrom(meetings, ({ predecessors }) => predecessors);
    this.partings = new Set(
      graph.blocks.filter(({ successors }) => successors.filter((next) => this.leadsToMeeting(next)).length > 1),
    );
    this.postDominators = findPostDominators(graph);
    this.memoryIsSettled = !graph.operations.some(ordersThreads);
    this.solver = new Fixpoint<Node, boolean>(false, graph.budget, (node) => this.equationOf(node));
  }

  /** Whether a meeting point lies in this block or can follow it. */
  leadsToMeeting(block: BasicBlock): boolean {
    return this.beforeMeeting.has(block);
  }

  /** Whether threads may disagree on something that the operation reads, be it only its guard. */
  inputsVary(operation: ResolvedInstruction): boolean {
    return readsVaryingSpecial(operation) || this.values.readBy(operation).some((value) => this.solver.factOf(value));
  }

  /** Whether some threads may execute the operation while others pass it by. */
  isDivergent(operation: ResolvedInstruction): boolean {
    const guard = this.values.ofOperand(operation, operation.instruction.guard);
    return this.solver.factOf(this.graph.blockOf(operation)) || (guard !== undefined && this.solver.factOf(guard));
  }

  private equationOf(node: Node): Equation<Node, boolean> {
    // A device function may be called by any subset of the threads.
    if (this.graph.fn.kind === 'func') return VARIES;
    if (!('kind' in node)) return this.controlOf(node);
    if (node.kind === 'merged') return anyOf(this.values.survivorsIn(node));
    if (node.kind === 'initial' || !this.keepsUniform(node.operation)) return VARIES;
    const { operation } = node;
    return anyOf([...this.values.readBy(operation), ...this.values.survivorsIn(node), this.graph.blockOf(operation)]);
  }

  private controlOf(block: BasicBlock): Equation<Node, boolean> {
    const sources: Node[] = [];
    for (const fork of this.postDominators.frontierOf(block)) {
      const branch = fork.operations.at(-1);
      sources.push(fork);
      if (!branch || !this.partings.has(fork)) continue;
      if (branch.role === 'unknown') return VARIES;
      sources.push(...this.values.readBy(branch));
    }
    return anyOf(sources);
  }

  /** Whether equal inputs give all threads the same result. */
  private keepsUniform(operation: ResolvedInstruction): boolean {
    const { role, instruction, symbols } = operation;
    const { op, modifiers } = instruction;
    if (readsVaryingSpecial(operation)) return false;
    if (role !== 'memory' || op !== 'ld') return role === 'pure';
    if (modifiers.includes('const')) return true;
    if (symbols.some((symbol) => this.graph.isParameter(symbol))) return true;
    return this.memoryIsSettled && (modifiers.includes('global') || modifiers.includes('shared'));
  }
}

function anyOf(sources: readonly Node[]): Equation<Node, boolean> {
  return { sources, evaluate: (facts) => facts.includes(true) };
}

function readsVaryingSpecial({ instruction, readsClock }: ResolvedInstruction): boolean {
  let varies = readsClock;
  for (const operand of instruction.operands) {
    forEachName(operand, (name, { kind }) => (varies ||= kind === 'special' && !isBlockUniform(name)));
  }
  return varies;
}

/**
 * Whether threads may take turns through this operation. Without any such, two threads that load one address
 * between the same two barriers see the same value, or there is a data race.
 */
function ordersThreads({ role, instruction: { op, modifiers, operands } }: ResolvedInstruction): boolean {
  if (op === 'bar' || op === 'barrier')
    return role !== 'barrier' || (!modifiers.includes('red') && operands.length !== 1);
  if (role === 'memory') return op === 'atom' || modifiers.some((modifier) => STRONG_ACCESS.includes(modifier));
  return role === 'unknown' || role === 'fence';
}

/** An endless loop is given a way out at each of its back edges, so that every block has post-dominators. */
function findPostDominators({ dominators, exit, budget }: FlowGraph): DominatorTree<BasicBlock> {
  const ending = reachableFrom([exit], ({ predecessors }) => predecessors);
  const jumpsBack = (block: BasicBlock): boolean =>
    block.successors.some((next) => dominators.positionOf(next) <= dominators.positionOf(block));
  const ends = [...exit.predecessors, ...dominators.order.filter((block) => !ending.has(block) && jumpsBack(block))];
  return new DominatorTree(exit, (block) => (block === exit ? ends : block.predecessors), budget);
}
