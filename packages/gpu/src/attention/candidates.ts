// Attention's candidates. The number of keys selects no code, and nor does the length of a sentence: a cache comes
// through here for every token, so planning must be quick, and must compile nothing.
import type { AttentionDescriptor } from '@warpweft/attention/internal';
import { accumulatorDType } from '@warpweft/dtype';
import { buffer, createLaunch, index, scalar, type FloatType, type Launch } from '@warpweft/kernel-ir';
import { roundUp, sizeOf } from '@warpweft/tensor/internal';

import type { Alignment } from '../addressing/access.js';
import type { Candidate } from '../planning/candidate.js';
import { checkSupported, type GpuTarget } from '../planning/target.js';
import type { AttentionSpec } from './block.js';
import { headsSpecOf, matricesSpecOf, SLOTS } from './heads.js';
import { emitAttention } from './kernel.js';
import { emitMerge, MERGE_LANES, MERGE_RUNS, type PartialsSpec } from './merge.js';
import { columnsFor, RUN, threadsOf, tileFor, type AttentionTile } from './tiles.js';

/** Up to this many queries, against more keys, are a step of decoding. */
const FEW_QUERIES = 8;
/** More queries than that split their keys only if there are this many for each. */
const KEYS_PER_QUERY_TO_SPLIT = 64;
/** Streaming hides its waits behind other blocks, so it takes more threads than a product does. */
const WAVES = 2;

interface Layout {
  readonly type: FloatType;
  readonly tile: AttentionTile;
  readonly columns: number;
  readonly matrices: number;
  /** The rows of one matrix, and the blocks that each of its slices takes. */
  readonly rows: number;
  readonly blocks: number;
  readonly subgroupSize: number | undefined;
}

interface Split {
  readonly slices: number;
  readonly keysPerSlice: number;
  /** Of the workspace, in elements. */
  readonly length: number;
}

export function attentionCandidates(descriptor: AttentionDescriptor, target: GpuTarget): Candidate[] {
  const { batch, heads, kvHeads, queries, keys, valueWidth, q, k, v, mask, out } = descriptor;
  checkSupported('attention', q.dtype, target.convDTypes, target);
  const type = q.dtype === 'float64' ? 'f64' : 'f32';
  const [matrices, rows] = [sizeOf(batch) * kvHeads, (queries * heads) / (kvHeads || 1)];
  const isDecoding = queries === 1 || (queries <= FEW_QUERIES && keys > queries);
  const tile = tileFor(isDecoding ? rows : Infinity, type, target);
  const columns = columnsFor(tile, valueWidth, type);
  const blocks = Math.ceil(rows / tile.rows) * Math.ceil(valueWidth / columns);
  const layout: Layout = { type, tile, columns, matrices, rows, blocks, subgroupSize: target.subgroupSize };

  const name = `attention_${q.dtype}_tiled_${tile.rows}x${tile.keys}`;
  const [inputs, outputs] = [[q.dtype, k.dtype, v.dtype, mask?.dtype], [out.dtype]];
  const whole: Candidate = {
    name,
    order: 'reordered',
    operands: { inputs, outputs },
    isPlainest: true,
    launches: (isAligned) => launchesOf(descriptor, layout, undefined, isAligned),
  };
  const wanted = Math.floor((WAVES * target.threadsToFill) / (matrices * blocks * threadsOf(tile) || Infinity));
  if (wanted < 2) return [whole];

  // Even a single slice is merged, or the token that first needed two would have to wait for the compiler.
  const keysPerSlice = roundUp(keys / wanted, tile.keys) || tile.keys;
  const slices = Math.ceil(keys / keysPerSlice) || 1;
  const length = matrices * rows * slices * (1 + Math.ceil(valueWidth / RUN)) * RUN;
  const split: Candidate = {
    name: `${name}_splitk`,
    order: 'reordered',
    operands: { inputs, outputs, temporaries: [{ dtype: accumulatorDType(q.dtype), length }] },
    launches: (isAligned) => launchesOf(descriptor, layout, { slices, keysPerSlice, length }, isAligned),
  };
  return isDecoding || keys >= KEYS_PER_QUERY_TO_SPLIT * queries ? [split, whole] : [whole, split];
}

function launchesOf(
  descriptor: AttentionDescriptor,
  layout: Layout,
  split: Split | undefined,
  isAligned: Alignment,
): Launch[] {
  const { batch, heads, kvHeads, queries, keys, width, valueWidth, causal, q, k, v, mask } = descriptor;
  const { type, tile, columns, subgroupSize } = layout;
  const matrices = matricesSpecOf(descriptor);
  const out = headsSpecOf(
    descriptor.out,
    SLOTS.out,
    { batch, heads, rows: queries, columns: valueWidth },
    isAligned(SLOTS.out),
  );
  const runs = Math.ceil(valueWidth / RUN);
  const partialsOf = ({ slices, length }: Split, writable: boolean): PartialsSpec => ({
    data: buffer({ element: type, writable, span: length, slot: SLOTS.partials }),
    slices: index(slices),
    runs: index(runs),
  });
  const spec: AttentionSpec = {
    tile,
    columns,
    subgroupSize,
    matrices,
    keys: index(keys),
    keysPerSlice: index(split?.keysPerSlice ?? keys),
    hidden: index(causal ? queries - 1 : 0),
    width: index(width),
    valueWidth: index(valueWidth),
    scale: scalar(type, descriptor.scale, 0),
    q: headsSpecOf(q, SLOTS.q, { batch, heads, rows: queries, columns: width }, isAligned(SLOTS.q)),
    k: headsSpecOf(k, SLOTS.k, { batch, heads: kvHeads, rows: keys, columns: width }, isAligned(SLOTS.k)),
    v: headsSpecOf(v, SLOTS.v, { batch, heads: kvHeads, rows: keys, columns: valueWidth }, isAligned(SLOTS.v)),
    mask: mask && headsSpecOf(mask, SLOTS.mask, { batch, heads, rows: queries, columns: keys }, false),
    out: split ? partialsOf(split, true) : out,
  };
  const attend = createLaunch({
    name: 'attention',
    threads: threadsOf(tile),
    blocks: layout.blocks * (split?.slices ?? 1),
    batch: layout.matrices,
    instructions: (2 * tile.rows * (split?.keysPerSlice ?? keys) * (width + columns)) / threadsOf(tile),
    spec,
    emit: emitAttention,
  });
  if (!split) return [attend];
  const merge = createLaunch({
    name: 'merge_slices',
    threads: MERGE_RUNS * MERGE_LANES,
    blocks: layout.rows * Math.ceil(runs / MERGE_RUNS),
    batch: layout.matrices,
    spec: { matrices, valueWidth: spec.valueWidth, partials: partialsOf(split, false), out },
    emit: emitMerge,
  });
  return [attend, merge];
}
