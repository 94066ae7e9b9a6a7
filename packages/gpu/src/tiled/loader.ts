// Brings one operand's tile from global into shared memory, with all the block's threads. Past the end of depth, and
// over a convolution's padding, the tile gets zeros.
import { all, constant, type KernelBuilder, type Value } from '@warpweft/kernel-ir';

import type { Accessor } from '../addressing/accessor.js';
import { range, runDividing } from '../addressing/ranges.js';
import { DEPTH, LINE } from '../product/contraction.js';
import type { DepthRange } from '../product/kernel.js';
import { Reader, type Piece, type Position } from '../product/reader.js';
import { MAX_DECODED_RUN } from '../quantized/decoder.js';
import type { LoaderLayout, SharedTile, TiledParts } from './parts.js';

export interface LoaderOptions {
  readonly operand: Accessor;
  readonly tile: SharedTile;
  readonly batch: Value;
  readonly firstLine: Value;
  /** How many lines the operand has. */
  readonly lineCount: Value;
  readonly blockLines: number;
  readonly blockK: number;
  readonly layout?: TiledParts['loaderLayout'];
}

/** A piece, with its place in the tile, for a main loop that copies without passing through registers. */
export interface Transfer extends Piece {
  readonly tileIndex: Value;
  /** False where this thread has no such piece, and is to leave the tile alone. */
  readonly isOwn: Value;
}

/** With fewer neighbouring threads than this, a load would use only part of a memory transaction. */
const MIN_LANES_ALONG_LINE = 16;

export class Loader {
  readonly operand: Accessor;
  readonly tile: SharedTile;
  /** Elements in each transfer. */
  readonly vector: number;
  readonly #k: KernelBuilder;
  readonly #reader: Reader;
  readonly #layout: LoaderLayout;
  /** This thread takes every pair of these places in the tile. */
  readonly #lines: readonly Position[];
  readonly #depths: readonly Position[];

  constructor(k: KernelBuilder, options: LoaderOptions) {
    const { operand, tile, batch, firstLine, lineCount } = options;
    const wanted = typeof options.layout === 'function' ? options.layout(operand) : options.layout;
    const layout = operand.quantized
      ? decodingLayout(k.threads, options)
      : (wanted ?? naturalLayout(k.threads, options));
    [this.#lines, this.#depths] = shareOut(k, options, layout);
    const lines = this.#lines.map(({ index, guard }) => ({ index: firstLine.add(index), guard }));
    const [run, decodedDepths] = [runAlong(layout, operand.along), runAlong(layout, DEPTH)];
    const countedDepths = layout.countsTaps ? decodedDepths : 1;
    this.#reader = new Reader(k, operand, { batch, lines, lineCount, run, countedDepths, decodedDepths });
    this.#k = k;
    this.#layout = layout;
    this.operand = operand;
    this.tile = tile;
    this.vector = this.#reader.vector;
  }

  /** Loads this thread's part of the tile that starts at `first`. Without `within`, no depth is checked. */
  fetch(first: Value, within?: DepthRange): Value[][] {
    return this.#reader.read(this.#depthsFrom(first, within));
  }

  /** Stores what `fetch` gave. */
  commit(stage: Value, fetched: readonly (readonly Value[])[]): void {
    const { tile } = this;
    const vector = Math.min(tile.vector, runAlong(this.#layout, tile.along));
    const [lineStep, depthStep] = tile.along === LINE ? [vector, 1] : [1, vector];
    for (const line of range(this.#lines.length, lineStep)) {
      for (const depth of range(this.#depths.length, depthStep)) {
        const raw = range(vector).map((next) =>
          tile.along === LINE ? fetched[line + next][depth] : fetched[line][depth + next],
        );
        const { tileIndex, isOwn } = this.#placeOf(stage, line, depth);
        const kept = raw.map((element) => tile.convert(element));
        this.#k.store(tile.memory, tileIndex, tile.pack ? [tile.pack(kept)] : kept, isOwn);
      }
    }
  }

  /** The same work as `fetch` and `commit`, as a list of copies of `vector` elements along the operand's direction. */
  transfers(stage: Value, first: Value, within?: DepthRange): Transfer[] {
    const pieces = this.#reader.pieces(this.#depthsFrom(first, within));
    return pieces.map((piece) => ({ ...piece, ...this.#placeOf(stage, piece.line, piece.depth) }));
  }

  #placeOf(stage: Value, line: number, depth: number): { tileIndex: Value; isOwn: Value } {
    const [down, across] = [this.#lines[line], this.#depths[depth]];
    return { tileIndex: this.tile.indexOf(stage, down.index, across.index), isOwn: all(down.guard, across.guard) };
  }

  #depthsFrom(first: Value, within: DepthRange | undefined): Position[] {
    return this.#depths.map(({ index, guard }) => {
      const depth = first.add(index);
      // One unsigned comparison checks both ends, so the tile may also start before the range.
      return { index: depth, guard: all(guard, within && depth.sub(within.start).lt(within.end.sub(within.start))) };
    });
  }
}

function runAlong({ along, run, crossRun = 1 }: LoaderLayout, direction: number): number {
  return direction === along ? run : crossRun;
}

/** About how many elements of a tile fall to each thread: a power of two, and at least 4. */
function fairShareOf(threads: number, { blockLines, blockK }: LoaderOptions): number {
  return 2 ** Math.floor(Math.log2(Math.max((blockLines * blockK) / threads, 4)));
}

/** Neighbouring threads take neighbouring rows of a panel, each with as long a run of depth as it can. */
function decodingLayout(threads: number, options: LoaderOptions): LoaderLayout {
  const { tile, blockK } = options;
  const run = tile.needsWholeVectors ? tile.vector : 1;
  const depths = Math.min(Math.max(fairShareOf(threads, options) / run, 4), MAX_DECODED_RUN);
  return { along: LINE, run, crossRun: runDividing(blockK, depths) };
}

/** Along the operand's direction, by its vectors, unless they are so long that many threads would have none. */
function naturalLayout(threads: number, options: LoaderOptions): LoaderLayout {
  const { operand, tile, blockLines, blockK } = options;
  const fairShare = fairShareOf(threads, options);
  const { along } = operand;
  const least = tile.needsWholeVectors ? tile.vector : 1;
  const [leastRun, crossRun] = tile.along === along ? [least, 1] : [1, least];
  const run = runDividing(along === LINE ? blockLines : blockK, Math.min(operand.vector, fairShare / crossRun));
  return { along, run: Math.max(run, leastRun), crossRun };
}

/** Lays the threads out as lines × depths, giving each as few depths as it can, since those change at every step. */
function shareOut(
  k: KernelBuilder,
  { blockLines, blockK }: LoaderOptions,
  { along, run, crossRun = 1 }: LoaderLayout,
): Position[][] {
  const { threads, thread } = k;
  const [fastSize, slowSize] = along === DEPTH ? [blockK, blockLines] : [blockLines, blockK];
  const wanted = along === DEPTH ? threads : Math.max(MIN_LANES_ALONG_LINE, Math.floor((threads * crossRun) / blockK));
  const fastLanes = Math.min(fastSize / run, wanted, threads);
  const slowLanes = Math.min(slowSize / crossRun, Math.floor(threads / fastLanes));
  const isActive = fastLanes * slowLanes < threads ? k.let('isLoading', thread.lt(fastLanes * slowLanes)) : undefined;
  const fast = spread(k.let('lane', thread.rem(fastLanes).mul(run)), fastLanes * run, run, fastSize);
  const slow = spread(
    k.let('lane', thread.div(fastLanes).mul(crossRun)),
    slowLanes * crossRun,
    crossRun,
    slowSize,
    isActive,
  );
  return along === DEPTH ? [slow, fast] : [fast, slow];
}

/** Runs of `run` positions from `first`, one every `period`, to cover `size`. */
function spread(first: Value, period: number, run: number, size: number, isActive?: Value): Position[] {
  return range(size, period).flatMap((start) => {
    const fits = start + period <= size ? constant('bool', 1) : first.add(start).lt(size);
    return range(run).map((next) => ({ index: first.add(start + next), guard: all(isActive, fits) }));
  });
}
