// Fused attention. native/jobs/attention.cpp draws the loop nest.
import { byteWidth } from '@warpweft/dtype';

import type { AttentionJob, Cache } from '../../jobs/attention.js';
import { countOf, transposed } from '../../jobs/matrix.js';
import { ceilDiv } from '../../plan/grid.js';
import { VECTOR_BYTES } from '../emit/instructions.js';
import { ADD, OVERWRITE } from '../kernels/broadcast.js';
import { emitAdvance, emitMask, emitMerge, emitNormalize, emitReach, emitScale } from '../kernels/softmax.js';
import { HEADER_BYTES } from '../kernels/softmax.js';
import { Addressing } from './addressing.js';
import { multiplierOf } from './multiply.js';
import { presenterOf, type Rhs } from './rhs.js';
import { blockOf, stageOf, valueOf } from './setup.js';
import type { Block, Frame, Region, Rows, Setup, Stage } from './setup.js';
import { Gather, Scatter } from './transfer.js';

/** For a block with no elements. */
const NOTHING: Rhs = { address: 0, pitch: 0, panel: 0 };

/** The frame under which the caches' matrices find one head. */
interface Task extends Frame {
  /** How many keys the first query sees, which may be negative. */
  readonly firstVisible: number;
}

/** Gives the operands' addresses with each cache's growth added, for one head. */
function placerOf(caches: readonly Cache[]): (frame: Frame, batch: number, keys: number) => number[] {
  const growths = caches.map(({ growth }) => ({ operand: growth.operand, offsets: new Addressing(growth) }));
  return (frame, batch, keys) => {
    const operands = [...frame.operands];
    for (const { operand, offsets } of growths)
      operands[operand] += keys * (offsets.start(frame, batch) - frame.operands[operand]);
    return operands;
  };
}

interface Masking {
  readonly source: Gather;
  readonly buffer: Region | undefined;
  readonly reach: NonNullable<typeof emitReach.signature>;
  readonly apply: NonNullable<typeof emitMask.signature>;
}

function maskingOf(setup: Setup, { mask, scores, mc, blockKeys }: AttentionJob): Masking | undefined {
  if (!mask) return undefined;
  const { sum } = scores.kernel;
  const spec = { sum, mask: mask.matrix.dtype === 'bool' ? 'bool' : sum } as const;
  const source = new Gather(setup, mask.matrix, spec.mask);
  const [reach, apply] = [setup.library.get(emitReach, spec), setup.library.get(emitMask, spec)];
  return { source, buffer: source.reserve(setup, mc, blockKeys), reach, apply };
}

function sumsOf({ address, pitch }: Rows, row = 0): Rows {
  return { address: address + row * pitch + HEADER_BYTES, pitch };
}

export function prepareAttention(setup: Setup, job: AttentionJob): Stage[] {
  const { grid, spanKeys, blockKeys, mc, group } = job;
  const { library } = setup;
  const { isa, sum } = job.scores.kernel;
  const [k, v] = [job.scores.cache, job.sums.cache];
  const [maxKeys, keyWidth, valueWidth] = [k.matrix.rows, job.q.columns, job.out.columns].map(countOf);
  const [spec, width, parts] = [{ isa, sum }, byteWidth(sum), grid.columns];
  const sumBytes = valueWidth * width;

  const [q, out, masking] = [new Gather(setup, job.q, sum), new Scatter(setup, job.out, sum), maskingOf(setup, job)];
  const presentKeys = presenterOf(
    setup,
    { kernel: job.scores.kernel, b: transposed(k.matrix), depth: keyWidth, columns: blockKeys },
    job.scores,
  );
  const presentValues = presenterOf(
    setup,
    { kernel: job.sums.kernel, b: v.matrix, depth: blockKeys, columns: valueWidth },
    job.sums,
  );
  const place = placerOf(job.mask ? [k, v, job.mask] : [k, v]);
  const [score, weigh] = [job.scores, job.sums].map(({ kernel }) => multiplierOf(setup, kernel, kernel.mr));
  const [scale, advance] = [library.get(emitScale, spec), library.get(emitAdvance, spec)];
  const [merge, normalize] = [library.get(emitMerge, spec), library.get(emitNormalize, spec)];

  const queries = setup.reserve(grid.blockRows, keyWidth * width);
  const scoreRows = setup.reserve(mc, blockKeys * width + 3 * VECTOR_BYTES);
  const ownStates = setup.reserve(parts > 1 ? 0 : grid.blockRows, HEADER_BYTES + sumBytes);
  const spanStates = setup.reserve(ceilDiv(maxKeys, parts) > spanKeys ? grid.blockRows : 0, HEADER_BYTES + sumBytes);
  const { pitch } = ownStates;
  if (parts > 1) setup.sharedBytes = grid.batch * parts * grid.rows * pitch;

  function sharedStates(frame: Frame, batch: number, part: number, row: number): Rows {
    return { address: frame.shared + ((batch * parts + part) * grid.rows + row) * pitch, pitch };
  }

  /** How many of the `count` keys from `key` on a row sees under the causal mask. */
  function visibleTo({ firstVisible }: Task, row: number, key: number, count: number): number {
    return Math.max(Math.min(firstVisible + Math.floor(row / group) - key, count), 0);
  }

  /** The columns of a block are keys. The first block sets the states, so it runs even where it has none. */
  function step(frame: Task, block: Block, states: Rows, isFirst: boolean): void {
    const { batch, column: key, columns: count } = block;
    const scores = scoreRows.in(frame);
    let keysRhs: Rhs | undefined, valuesRhs: Rhs | undefined;
    for (let i = 0; i < block.rows; i += mc) {
      const row = block.row + i;
      const rows = Math.min(mc, block.rows - i);
      let seen = visibleTo(frame, row + rows - 1, key, count);
      const mask = seen > 0 && masking?.source.view(frame, blockOf(batch, row, rows, key, seen), masking.buffer);
      if (masking && mask) seen = masking.reach(mask.address, mask.pitch, rows, seen);
      if (seen === 0 && !isFirst) continue;

      keysRhs ??= count * keyWidth > 0 ? presentKeys(frame, blockOf(batch, 0, keyWidth, key, count)) : NOTHING;
      score(queries.in(frame, i), keysRhs, scores, rows, seen, keyWidth, OVERWRITE);
      if (masking && mask) masking.apply(scores.address, scores.pitch, mask.address, mask.pitch, rows, seen * width);
      const visible = Math.max(Math.min(frame.firstVisible + Math.floor(row / group) - key, seen), -rows);
      // prettier-ignore
      advance(scores.address, scores.pitch, states.address + i * pitch, pitch, rows, seen, sumBytes,
        visible, row % group, group, isFirst ? 1 : 0);
      valuesRhs ??= count > 0 ? presentValues(frame, blockOf(batch, key, count, 0, valueWidth)) : NOTHING;
      weigh(scores, valuesRhs, sumsOf(states, i), rows, valueWidth, seen, isFirst ? OVERWRITE : ADD);
    }
  }

  function attend(frame: Task, { batch, row, rows, column: first, columns }: Block, states: Rows): void {
    const scaled = queries.in(frame);
    if (keyWidth > 0) q.copy(frame, blockOf(batch, row, rows, 0, keyWidth), scaled);
    scale(scaled.address, scaled.pitch, rows, keyWidth * width, valueOf(job.scale, frame));
    const count = visibleTo(frame, row + rows - 1, first, columns);
    for (let span = 0; span === 0 || span < count; span += spanKeys) {
      const [target, end] = [span === 0 ? states : spanStates.in(frame), Math.min(span + spanKeys, count)];
      for (let key = span; key === span || key < end; key += blockKeys) {
        step(frame, blockOf(batch, row, rows, first + key, Math.min(blockKeys, end - key)), target, key === span);
      }
      if (span > 0) merge(states.address, target.address, pitch, rows, sumBytes);
    }
  }

  function write(frame: Frame, batch: number, row: number, rows: number, states: Rows): void {
    normalize(states.address, pitch, rows, sumBytes);
    out.copy(frame, blockOf(batch, row, rows, 0, valueWidth), sumsOf(states));
  }

  const attending = stageOf(grid, ({ batch, row: fromEnd, rows, column: part }, frame) => {
    const keys = valueOf(job.keys, frame);
    const partKeys = ceilDiv(keys, parts);
    const { scalars, scratch, shared } = frame;
    const firstVisible = job.causal ? keys - grid.rows / group + 1 : keys;
    const task = { operands: place(frame, batch, keys), scalars, scratch, shared, firstVisible };
    // Later queries see more keys, and the longest tasks should start first.
    const [row, key] = [grid.rows - fromEnd - rows, part * partKeys];
    const states = parts > 1 ? sharedStates(frame, batch, part, row) : ownStates.in(frame);
    attend(task, blockOf(batch, row, rows, key, Math.min(partKeys, keys - key)), states);
    if (parts === 1) write(frame, batch, row, rows, states);
  });
  const merging = stageOf({ ...grid, columns: 1, blockBatch: grid.batch, blockRows: grid.rows }, ({ batch }, frame) => {
    const states = sharedStates(frame, batch, 0, 0);
    for (let part = 1; part < parts; part++)
      merge(states.address, sharedStates(frame, batch, part, 0).address, pitch, grid.rows, sumBytes);
    write(frame, batch, 0, grid.rows, states);
  });
  return parts > 1 ? [attending, merging] : [attending];
}
