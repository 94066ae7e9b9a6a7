// Where each bit of a GGUF block goes in a panel, as a table of moves that an engine runs.
import type { QuantizedFormat } from '@warpweft/quant';
import { blockFormats, PANEL_ROWS, rowBytesOf, runOf } from '@warpweft/quant/internal';
import type { BitRun, RepackDescriptor } from '@warpweft/quant/internal';

import type { Machine } from '../../engine.js';
import { LINE_BYTES, panelLayoutOf, STEP_DEPTH, type PanelField, type RepackJob } from '../../jobs/quantized.js';
import { ceilDiv, evenParts, gridOf, threadsFor } from '../grid.js';
import { soleCandidate, type Candidate } from '../plan.js';
import { byteRows, TASK_WEIGHTS, weightsOf } from './weights.js';

const range = (length: number): number[] => Array.from({ length }, (_, index) => index);

/** The places of an integer's bits in a GGUF block, lowest first. */
function bitsOf(runs: readonly BitRun[]): number[] {
  return runs.flatMap(({ byte, shift, bits }) => range(bits).map((bit) => 8 * byte + shift + bit));
}

/** Bit i of the field is bit `sources[i]` of the block. Bits that travel alike share a move. */
function fieldOf(at: number, sources: readonly number[], blockBytes: number): PanelField {
  const moves: { from: number; rotation: number; mask: number }[] = [];
  sources.forEach((source, bit) => {
    const rotationFrom = (from: number): number => (bit - source + 8 * from) & 31;
    let move = moves.find(({ from, rotation }) => (source - 8 * from) >>> 5 === 0 && rotation === rotationFrom(from));
    if (!move) {
      const from = Math.min(source >> 3, blockBytes - 4);
      moves.push((move = { from, rotation: rotationFrom(from), mask: 0 }));
    }
    move.mask += 2 ** bit;
  });
  return { at, bytes: ceilDiv(sources.length, 8) as PanelField['bytes'], moves };
}

function fieldsOf(format: QuantizedFormat): PanelField[] {
  const { blockLength, blockBytes, code, scale, offset } = blockFormats[format];
  const { lowBits, scalesAt, minsAt, codesAt } = panelLayoutOf(format);
  const sources = new Map<number, number[]>();
  const append = (at: number, runs: readonly BitRun[]): unknown =>
    sources.set(at, [...(sources.get(at) ?? []), ...bitsOf(runs)]);

  (offset ? [scale, offset] : [scale]).forEach(({ at, groups }, index) => {
    append(2 * PANEL_ROWS * index, [{ byte: at, shift: 0, bits: 16 }]);
    groups?.runs.forEach((runs, group) => append([scalesAt, minsAt][index] + group * PANEL_ROWS, runs));
  });
  for (const line of range((blockLength / STEP_DEPTH) * code.bits)) {
    const [step, within] = [Math.floor(line / code.bits), line % code.bits];
    const [plane, planeLine] = within < lowBits ? [code.planes[0], within] : [code.planes[1], within - lowBits];
    const quads = range(8 / plane.bits).map((quad, _, { length }) => planeLine * length + quad);
    const runs = range(4).flatMap((byte) => quads.map((quad) => runOf(plane, STEP_DEPTH * step + 4 * quad + byte)));
    append(codesAt + line * LINE_BYTES, runs);
  }
  return [...sources].map(([at, bits]) => fieldOf(at, bits, blockBytes));
}

/** A matrix is planned again for each piece that loads. */
const knownFields: Partial<Record<QuantizedFormat, PanelField[]>> = {};

function repackJob(problem: RepackDescriptor, machine: Machine): RepackJob {
  const { format, rows, columns } = problem;
  const { blockLength } = blockFormats[format];
  const extent = { batch: 1, rows: ceilDiv(rows, PANEL_ROWS), columns: columns / blockLength };
  const threads = threadsFor(machine, (rows * columns) / 4);
  const blockRows = evenParts(extent.rows, TASK_WEIGHTS / (PANEL_ROWS * columns));
  return {
    kind: 'repack',
    threads,
    grid: gridOf(extent, blockRows, evenParts(extent.columns, TASK_WEIGHTS / (PANEL_ROWS * blockLength)), threads),
    fields: (knownFields[format] ??= fieldsOf(format)),
    blocks: byteRows(0, rows, rowBytesOf(format, columns)),
    panels: weightsOf(1, problem).panels,
  };
}

export function repackCandidates(problem: RepackDescriptor, machine: Machine): Candidate[] {
  return soleCandidate('repack', () => ({ jobs: [repackJob(problem, machine)] }));
}
