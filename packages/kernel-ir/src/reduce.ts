// The reduction among a block's threads: by shuffles as far as a subgroup reaches, and then through shared memory.
import type { KernelBuilder } from './builder.js';
import type { NumberType } from './nodes.js';
import { isWide } from './types.js';
import type { Value } from './value.js';

/** The most values that a thread combines from shared memory between two barriers. */
const RADIX = 8;

export interface Reduction {
  /** How many threads share one result; by default the whole block. A power of two, as the others are. */
  readonly lanes?: number;
  /** How far apart those threads are; 1 by default. */
  readonly stride?: number;
  /** Where the target can shuffle. */
  readonly subgroupSize?: number;
  /** Joins two partial results, each a few values, such as a maximum and its index. It has to be commutative. */
  combine(first: readonly Value[], second: readonly Value[]): readonly Value[];
}

/** Gives each lane the same result, by a fixed tree. Every thread of the block has to get here. It may be in a loop. */
export function reduceBlock(k: KernelBuilder, own: readonly Value[], reduction: Reduction): Value[] {
  const { stride = 1, lanes = k.threads / stride, subgroupSize = 1 } = reduction;
  const settle = (values: readonly Value[]): Value[] => values.map((value) => k.let('partial', value));
  const join = (parts: readonly Value[][]): Value[] =>
    parts.length === 1
      ? parts[0]
      : settle(reduction.combine(join(parts.slice(0, parts.length / 2)), join(parts.slice(parts.length / 2))));
  const end = lanes * stride;
  let [values, step] = [settle(own), stride];

  const shufflesReach = own.some(({ type }) => isWide(type)) ? 1 : Math.min(subgroupSize, end);
  for (; step < shufflesReach; step *= 2) values = join([values, values.map((value) => k.shuffleXor(value, step))]);

  const memories = step < end ? own.map(({ type }) => k.shared('partials', type as NumberType, k.threads)) : [];
  for (; step < end; step *= RADIX) {
    const count = Math.min(RADIX, end / step);
    memories.forEach((memory, position) => k.store(memory, k.thread, [values[position]]));
    k.barrier();
    const first = k.let('firstLane', k.thread.and(~((count - 1) * step)));
    const parts = Array.from({ length: count }, (_, part) =>
      memories.flatMap((memory) => k.load(memory, first.add(part * step))),
    );
    k.barrier(); // the next round overwrites them
    values = join(parts);
  }
  return values;
}
