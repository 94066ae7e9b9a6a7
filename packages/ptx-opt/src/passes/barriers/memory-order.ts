// The token graph of a kernel. Each full barrier has a token, and so has each run of operations between barriers
// and branches; a token depends on those that can run right before it, so loops are cycles. Accesses flow along the
// graph in both directions and stop at barriers, which tells each barrier what it holds apart.
import type { BasicBlock, FlowGraph } from '../../analysis/flow-graph.js';
import type { ResolvedInstruction } from '../../analysis/operations.js';
import { lookUp } from '../../analysis/search.js';
import { TokenGraph } from '../../tokens/token-graph.js';
import type { Token } from '../../tokens/token.js';
import { combine, isFullBarrier, NO_ACCESS, type Accesses, type Effects } from './effects.js';

type Direction = 'finishes' | 'starts';

interface Step {
  readonly token: Token;
  /** Whether accesses stop here. */
  isBarrier: boolean;
  /** The step's own accesses, with all that finish before it, or start after it, with no barrier in between. */
  finishes: Accesses;
  starts: Accesses;
}

export class MemoryOrder {
  private readonly tokens = new TokenGraph();
  private readonly steps = new Map<Token, Step>();
  private readonly barriers = new Map<ResolvedInstruction, Step>();
  private readonly ends = new Map<BasicBlock, { first: Step; last: Step }>();

  constructor({ dominators }: FlowGraph, effects: Effects) {
    for (const block of dominators.order) this.addBlock(block, effects);
    for (const [block, { last }] of this.ends) {
      for (const next of block.successors) this.tokens.addDependency(this.endsOf(next).first.token, last.token);
    }
    this.spread([...this.steps.values()], 'finishes');
    this.spread([...this.steps.values()].reverse(), 'starts');
  }

  /** What finishes before the barrier and what starts after it, up to the neighbouring barriers. */
  around(barrier: ResolvedInstruction): { before: Accesses; after: Accesses } {
    const { finishes, starts } = this.stepOf(barrier);
    return { before: finishes, after: starts };
  }

  /** Lets accesses pass the barrier, so that its neighbours have to order them. */
  remove(barrier: ResolvedInstruction): void {
    const step = this.stepOf(barrier);
    step.isBarrier = false;
    this.spread([step], 'finishes');
    this.spread([step], 'starts');
  }

  /**
   * Threads that leave `fork` for `exitPath` end without another barrier. The others' next barrier waits for them to
   * end, so it also orders all that they do on the way.
   */
  addEarlyExit(fork: BasicBlock, exitPath: BasicBlock): void {
    const { last } = this.endsOf(fork);
    last.finishes = combine(last.finishes, this.endsOf(exitPath).first.starts);
    this.spread([last], 'finishes');
  }

  private addBlock(block: BasicBlock, effects: Effects): void {
    const first = this.addStep();
    let last = first;
    for (const operation of block.operations) {
      if (isFullBarrier(operation)) {
        const barrier = this.addStep(last);
        // A guarded barrier may not run, so nothing can rely on it.
        barrier.isBarrier = !operation.instruction.guard;
        this.barriers.set(operation, barrier);
        last = this.addStep(barrier);
      } else if (operation.role !== 'pure' || operation.readsClock) {
        const { starts, finishes } = effects.of(operation);
        last.starts = combine(last.starts, starts);
        last.finishes = combine(last.finishes, finishes);
      }
    }
    this.ends.set(block, { first, last });
  }

  private addStep(previous?: Step): Step {
    const step: Step = { token: this.tokens.createToken(), isBarrier: false, finishes: NO_ACCESS, starts: NO_ACCESS };
    this.steps.set(step.token, step);
    if (previous) this.tokens.addDependency(step.token, previous.token);
    return step;
  }

  /** Sets only ever grow, so all the spreading together takes time in proportion to tokens times regions. */
  private spread(from: readonly Step[], direction: Direction): void {
    const waiting = new Set(from);
    for (const step of waiting) {
      waiting.delete(step);
      if (step.isBarrier) continue;
      const tokens =
        direction === 'finishes' ? this.tokens.dependentsOf(step.token) : this.tokens.dependenciesOf(step.token);
      for (const next of tokens.map((token) => lookUp(this.steps, token))) {
        const combined = combine(next[direction], step[direction]);
        if (combined !== next[direction]) waiting.add(next);
        next[direction] = combined;
      }
    }
  }

  private stepOf(barrier: ResolvedInstruction): Step {
    return lookUp(this.barriers, barrier);
  }

  private endsOf(block: BasicBlock): { first: Step; last: Step } {
    return lookUp(this.ends, block);
  }
}
