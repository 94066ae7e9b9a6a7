// Bitonic top-k in shared memory (Shanbhag, Pirk and Madden, SIGMOD 2018). It is a bitonic sort in which a sorted run
// never grows past the number that is kept: from there on, merging two runs drops the worse half.
import { constant, type KernelBuilder, type NumberType, type SharedMemory, type Value } from '@warpweft/kernel-ir';

/** The higher rank wins, and then the lower index. Both are unsigned. */
export interface Entry {
  readonly rank: Value;
  readonly index: Value;
}

export class Selection {
  readonly #k: KernelBuilder;
  readonly #ranks: SharedMemory;
  readonly #indices: SharedMemory;

  /** `entries` is a power of two. */
  constructor(k: KernelBuilder, rankType: NumberType, entries: number) {
    this.#k = k;
    this.#ranks = k.shared('ranks', rankType, entries);
    this.#indices = k.shared('positions', 'u32', entries);
  }

  get(place: Value): Entry {
    return { rank: this.#k.load(this.#ranks, place)[0], index: this.#k.load(this.#indices, place)[0] };
  }

  set(place: Value, { rank, index }: Entry): void {
    this.#k.store(this.#ranks, place, [rank]);
    this.#k.store(this.#indices, place, [index]);
  }

  /** Brings the best 2^`keptBits` entries of each segment of 2^`segmentBits` to its start, in order. */
  select(segmentBits: Value, keptBits: Value): void {
    const k = this.#k;
    k.barrier();
    k.loop('level', { end: segmentBits }, (level) => {
      // Each group has two sorted runs, one at the start of either half.
      const groupBits = k.let('groupBits', level.add(1));
      const runBits = k.let('runBits', level.min(keptBits));
      this.#exchange(groupBits, runBits, (pair) => [pair, bit(level).add(bit(runBits)).sub(1).sub(pair)]);
      const pairBits = k.let('pairBits', groupBits.min(keptBits).sub(1));
      k.loop('step', { end: runBits }, (step) => {
        const distance = k.let('distance', bit(runBits.sub(1).sub(step)));
        this.#exchange(groupBits, pairBits, (pair) => {
          const first = k.let('first', pair.mul(2).sub(pair.and(distance.sub(1))));
          return [first, first.add(distance)];
        });
      });
    });
  }

  /** Puts the better entry first, in each of 2^`pairBits` pairs of each group of 2^`groupBits` entries. */
  #exchange(groupBits: Value, pairBits: Value, placesOf: (pair: Value) => [Value, Value]): void {
    const k = this.#k;
    const pairs = constant('u32', this.#ranks.length).shr(groupBits).shl(pairBits);
    k.loop('pair', { start: k.thread, end: pairs, step: k.threads }, (pair) => {
      const group = k.let('group', pair.shr(pairBits).shl(groupBits));
      const places = placesOf(k.let('inGroup', lowBits(pair, pairBits))).map((at) => k.let('place', group.add(at)));
      const [first, second] = places.map((place) => this.get(place));
      k.when(second.rank.gt(first.rank).or(second.rank.eq(first.rank).and(second.index.lt(first.index))), () => {
        this.set(places[0], second);
        this.set(places[1], first);
      });
    });
    k.barrier();
  }
}

export function bit(position: Value): Value {
  return constant('u32', 1).shl(position);
}

export function lowBits(value: Value, count: Value): Value {
  return value.and(bit(count).sub(1));
}
