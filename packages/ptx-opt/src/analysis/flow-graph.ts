// The control-flow graph of one function.
import type { PtxFunction, Variable } from '../syntax/tree.js';
import type { Budget } from './budget.js';
import { DominatorTree } from './dominators.js';
import { flatten, type Binding, type Frame, type ResolvedInstruction } from './operations.js';

export interface BasicBlock {
  /** The position in program order. */
  readonly index: number;
  /** Only the last one can jump. */
  readonly operations: ResolvedInstruction[];
  /** Where the last operation jumps to, then where the block falls through to. */
  readonly successors: BasicBlock[];
  /** Only blocks that can run. */
  readonly predecessors: BasicBlock[];
}

export class FlowGraph {
  readonly fn: PtxFunction;
  /** Every analysis of the graph spends from it. */
  readonly budget: Budget;
  readonly operations: readonly ResolvedInstruction[];
  /** In program order, from `entry` to `exit`. Those two are empty, and nothing jumps to `entry`. */
  readonly blocks: readonly BasicBlock[];
  readonly entry: BasicBlock;
  readonly exit: BasicBlock;
  readonly dominators: DominatorTree<BasicBlock>;
  /** By operation index, and one past the last. */
  private readonly owners: BasicBlock[] = [];
  private readonly parameters: ReadonlySet<Variable>;
  private readonly results: ReadonlySet<Variable>;

  /** `globals` holds the module's variables: see `moduleFrame`. */
  constructor(fn: PtxFunction, globals: Frame, budget: Budget) {
    this.fn = fn;
    this.budget = budget;
    this.parameters = new Set(fn.parameters);
    this.results = new Set(fn.results);
    this.operations = flatten(fn, globals, budget);
    this.blocks = this.cutIntoBlocks();
    this.entry = this.blocks[0];
    this.exit = this.blocks[this.blocks.length - 1];
    for (const block of this.blocks) this.findSuccessors(block);
    this.dominators = new DominatorTree(this.entry, ({ successors }) => successors, budget);
    for (const block of this.dominators.order) for (const next of block.successors) next.predecessors.push(block);
  }

  blockOf({ index }: ResolvedInstruction): BasicBlock {
    return this.owners[index];
  }

  /** The block that starts at a branch target. */
  blockAt(target: number): BasicBlock {
    return this.owners[target];
  }

  canRun(operation: ResolvedInstruction): boolean {
    return this.dominators.positionOf(this.blockOf(operation)) >= 0;
  }

  isParameter({ declaration }: Binding): boolean {
    return this.parameters.has(declaration);
  }

  /** Whether a device function hands this register back to its caller. */
  isResult({ declaration }: Binding): boolean {
    return this.results.has(declaration);
  }

  private cutIntoBlocks(): BasicBlock[] {
    const starts = new Set([0, this.operations.length]);
    for (const { index, targets } of this.operations) {
      for (const target of targets) starts.add(target).add(index + 1);
    }
    const blocks: BasicBlock[] = [{ index: 0, operations: [], successors: [], predecessors: [] }];
    for (let index = 0; index <= this.operations.length; index++) {
      if (starts.has(index)) blocks.push({ index: blocks.length, operations: [], successors: [], predecessors: [] });
      const block = blocks[blocks.length - 1];
      if (index < this.operations.length) block.operations.push(this.operations[index]);
      this.owners.push(block);
    }
    return blocks;
  }

  private findSuccessors(block: BasicBlock): void {
    const last = block.operations.at(-1);
    const successors = new Set(last?.targets.map((target) => this.blockAt(target)));
    const alwaysJumps = (last?.role === 'branch' || last?.role === 'exit') && !last.instruction.guard;
    if (!alwaysJumps && block !== this.exit) successors.add(this.blocks[block.index + 1]);
    for (const next of successors) block.successors.push(next);
  }
}
