// Fused attention, after FlashAttention-2 (Dao, arXiv:2307.08691). A block walks over the keys that its rows can see,
// a tile at a time. Scores and results stay in registers, and only a tile's weights pass through shared memory.
import { constant, reduceBlock, type Bound, type KernelBuilder } from '@warpweft/kernel-ir';

import { range } from '../addressing/ranges.js';
import { Block, type AttentionSpec } from './block.js';
import { higher, lowest, sumOf, weightOf } from './softmax.js';

export function emitAttention(k: KernelBuilder, spec: Bound<AttentionSpec>): void {
  const { tile, subgroupSize } = spec;
  const block = new Block(k, spec);
  const zero = constant(block.type, 0);
  const rows = range(tile.threadRows).map(() => ({
    largest: k.variable('largest', lowest(block.type)),
    /** Of this lane's weights alone. */
    total: k.variable('total', zero),
    sums: range(spec.columns / tile.lanes).map(() => k.variable('sum', zero)),
  }));

  k.loop('firstKey', { start: block.firstKey, end: block.endKey, step: tile.keys }, (firstKey) => {
    const scores = block.masked(block.products(firstKey), firstKey);
    const own = rows.map(({ largest }, row) => scores[row].reduce((a, b) => k.let('higher', higher(a, b)), largest));
    const highest = reduceBlock(k, own, {
      lanes: tile.lanes,
      subgroupSize,
      combine: (first, second) => first.map((value, row) => higher(value, second[row])),
    });
    const weights = rows.map(({ largest, total, sums }, row) => {
      const shrink = weightOf(k, largest, highest[row]);
      const fresh = scores[row].map((score) => weightOf(k, score, highest[row]));
      for (const sum of sums) k.assign(sum, sum.mul(shrink));
      k.assign(total, total.fma(shrink, sumOf(fresh)));
      k.assign(largest, highest[row]);
      return fresh;
    });
    block.addValues(
      rows.map(({ sums }) => sums),
      weights,
      firstKey,
    );
  });

  const totals = block.sumOverLanes(rows.map(({ total }) => total));
  rows.forEach(({ largest, sums }, row) => block.store(row, largest, totals[row], sums));
}
