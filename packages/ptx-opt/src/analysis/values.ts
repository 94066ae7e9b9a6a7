// Tells apart the values that one register holds over time. PTX is not in SSA form, so this is SSA kept on the side:
// merges stand at iterated dominance frontiers (Cytron et al.), and are placed per register when first needed.
// If one point dominates another and a register has the same Value object at both, nothing wrote it in between.
import type { Operand } from '../syntax/tree.js';
import { reachableFrom } from './dominators.js';
import type { BasicBlock, FlowGraph } from './flow-graph.js';
import { Frame, registerOf, type Binding, type ResolvedInstruction } from './operations.js';
import { countBefore } from './search.js';

export type Value =
  /** What the register holds when the function starts: nothing, unless it is a parameter. */
  | { readonly kind: 'initial'; readonly register: Binding }
  | { readonly kind: 'written'; readonly register: Binding; readonly operation: ResolvedInstruction }
  /** Paths that carry different values meet at the start of `block`. */
  | { readonly kind: 'merged'; readonly register: Binding; readonly block: BasicBlock };

/** A block in which a register gets a new value. */
interface Site {
  readonly block: BasicBlock;
  readonly rank: number;
  readonly merged: Value | undefined;
  readonly atEnd: Value;
  /** The nearest site that dominates this one. */
  readonly above: Site | undefined;
}

interface History {
  /** One for each of the register's writers. */
  readonly written: readonly Value[];
  /** In preorder of the dominator tree. The first is the function's entry. */
  sites?: readonly Site[];
}

const STEPS_PER_SITE = 8;

export class Values {
  private readonly graph: FlowGraph;
  private readonly histories = new Map<Binding, History>();
  /** A made-up register that every unknown instruction writes. */
  private readonly unknownState: Binding;

  constructor(graph: FlowGraph) {
    this.graph = graph;
    const writers = graph.operations.filter(({ role }) => role === 'unknown');
    const declaration = { kind: 'variable', space: 'reg', type: 'pred', name: '', dimensions: [] } as const;
    this.unknownState = { name: '', declaration, frame: new Frame(), readers: [], writers };
  }

  /** What `register` holds just before `operation`, which has to be one that can run. */
  before(register: Binding, operation: ResolvedInstruction): Value {
    const { writers } = register;
    const block = this.graph.blockOf(operation);
    const earlier = countBefore(writers, operation.index, ({ index }) => index);
    const isLocal = earlier > 0 && this.graph.blockOf(writers[earlier - 1]) === block;
    return isLocal ? this.historyOf(register).written[earlier - 1] : this.atStart(register, block);
  }

  /** The value of an operand that is a plain register. */
  ofOperand(operation: ResolvedInstruction, operand: Operand | undefined): Value | undefined {
    const register = registerOf(operation, operand);
    return register && this.before(register, operation);
  }

  writtenBy(operation: ResolvedInstruction, register: Binding): Value {
    return this.historyOf(register).written[countBefore(register.writers, operation.index, ({ index }) => index)];
  }

  atStart(register: Binding, block: BasicBlock): Value {
    // Most registers are written once, above all their readers, and need no merges.
    const only = register.writers.length === 1 ? this.graph.blockOf(register.writers[0]) : block;
    if (only !== block && this.graph.dominators.dominates(only, block)) return this.historyOf(register).written[0];
    const site = this.nearestSite(register, block);
    return site.block === block ? (site.merged ?? (site.above ?? site).atEnd) : site.atEnd;
  }

  atEnd(register: Binding, block: BasicBlock): Value {
    return this.nearestSite(register, block).atEnd;
  }

  /** The values that may live on in this one: a merge's inputs, or what a partial write leaves in place. */
  survivorsIn(value: Value): Value[] {
    if (value.kind === 'merged') return value.block.predecessors.map((block) => this.atEnd(value.register, block));
    return value.kind === 'written' && value.operation.writesPartly
      ? [this.before(value.register, value.operation)]
      : [];
  }

  readBy(operation: ResolvedInstruction): Value[] {
    return operation.reads.map((register) => this.before(register, operation));
  }

  /** Whether a register may change on the way from `first` to `second`, which `first` dominates. */
  changesBetween(register: Binding, first: ResolvedInstruction, second: ResolvedInstruction): boolean {
    return this.before(register, first) !== this.before(register, second);
  }

  /** Whether an unknown instruction may run on the way from `first` to `second`, which `first` dominates. */
  hasUnknownBetween(first: ResolvedInstruction, second: ResolvedInstruction): boolean {
    return this.changesBetween(this.unknownState, first, second);
  }

  private historyOf(register: Binding): History {
    this.graph.budget.spend(1);
    let history = this.histories.get(register);
    if (!history) {
      history = { written: register.writers.map((operation) => ({ kind: 'written', register, operation })) };
      this.histories.set(register, history);
    }
    return history;
  }

  private nearestSite(register: Binding, block: BasicBlock): Site {
    const history = this.historyOf(register);
    const sites = (history.sites ??= this.placeSites(register, history.written));
    const latest = countBefore(sites, this.graph.dominators.rankOf(block) + 1, ({ rank }) => rank) - 1;
    return this.climb(sites[latest], block);
  }

  private climb(from: Site, block: BasicBlock): Site {
    let site = from;
    const { dominators, budget } = this.graph;
    for (; site.above && !dominators.dominates(site.block, block); site = site.above) budget.spend(1);
    return site;
  }

  private placeSites(register: Binding, written: readonly Value[]): Site[] {
    const { graph } = this;
    const { dominators, entry } = graph;
    const lastWrites = new Map<BasicBlock, Value>();
    register.writers.forEach((writer, position) => {
      if (graph.canRun(writer)) lastWrites.set(graph.blockOf(writer), written[position]);
    });
    const frontierOf = (block: BasicBlock): readonly BasicBlock[] => dominators.frontierOf(block);
    const merges = reachableFrom([...lastWrites.keys()].flatMap(frontierOf), frontierOf);
    graph.budget.spend(STEPS_PER_SITE * merges.size);
    const ranked = Array.from(new Set([...lastWrites.keys(), ...merges]), (block) => ({
      block,
      rank: dominators.rankOf(block),
    }));

    const initial: Value = { kind: 'initial', register };
    const sites: Site[] = [{ block: entry, rank: 0, merged: undefined, atEnd: initial, above: undefined }];
    for (const { block, rank } of ranked.sort((a, b) => a.rank - b.rank)) {
      const merged: Value | undefined = merges.has(block) ? { kind: 'merged', register, block } : undefined;
      const above = this.climb(sites[sites.length - 1], block);
      sites.push({ block, rank, merged, atEnd: lastWrites.get(block) ?? merged ?? initial, above });
    }
    return sites;
  }
}
