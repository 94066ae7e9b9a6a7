// Which values may be read. Each register is traced from its readers when first asked about, through its merges
// alone, so the cost does not grow with the blocks that its values pass through.
import { reachableFrom } from './dominators.js';
import type { FlowGraph } from './flow-graph.js';
import type { Binding, ResolvedInstruction } from './operations.js';
import type { Value, Values } from './values.js';

export class Liveness {
  private readonly graph: FlowGraph;
  private readonly values: Values;
  private readonly ignores: (reader: ResolvedInstruction, register: Binding) => boolean;
  private readonly live = new Map<Binding, ReadonlySet<Value>>();

  /** `ignores` leaves out reads that the caller is about to remove. */
  constructor(graph: FlowGraph, values: Values, ignores: Liveness['ignores'] = () => false) {
    this.graph = graph;
    this.values = values;
    this.ignores = ignores;
  }

  isLive(value: Value): boolean {
    const live = this.live.get(value.register) ?? this.trace(value.register);
    this.live.set(value.register, live);
    return live.has(value);
  }

  private trace(register: Binding): Set<Value> {
    const { graph, values } = this;
    const read = register.readers
      .filter((reader) => graph.canRun(reader) && !this.ignores(reader, register))
      .map((reader) => values.before(register, reader));
    const isReturned = graph.isResult(register) && graph.exit.predecessors.length > 0;
    if (isReturned) read.push(values.atStart(register, graph.exit));
    return reachableFrom(read, (value) => values.survivorsIn(value));
  }
}
