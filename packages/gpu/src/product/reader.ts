// One thread's reads of `lhs` or `rhs`: the same few lines throughout, at depths that move on. Lines are worked out
// once, and each depth once for all the lines, so that gathering a convolution's patches costs little more than a
// dense tile does.
import type { DType } from '@warpweft/dtype';
import { all, Value, type Address, type Bound, type KernelBuilder } from '@warpweft/kernel-ir';

import { Accessor, joinCursors, type Cursor } from '../addressing/accessor.js';
import { range } from '../addressing/ranges.js';
import { decodeElement } from '../numerics/elements.js';
import { decodeRun } from '../quantized/decoder.js';
import { BATCH, DEPTH, LINE } from './contraction.js';
import { partsIn, type ProductSpec } from './kernel.js';

/** A line or a depth, and whether this thread is to read there. */
export interface Position {
  readonly index: Value;
  readonly guard?: Value;
}

/** One load. It starts at the thread's `line`-th line and `depth`-th depth, and runs along the operand's direction. */
export interface Piece {
  readonly line: number;
  readonly depth: number;
  readonly address: Address;
  /** False where the piece is to be zeros. */
  readonly guard: Value;
}

export interface LinesToRead {
  readonly batch: Value;
  readonly lines: readonly Position[];
  /** How many lines the operand has. */
  readonly lineCount: Value;
  /** Along the operand's direction, positions come in aligned runs of this many neighbours, a power of two. */
  readonly run: number;
  /** Depths come in runs of this many neighbours, which do not pass through 0 and so can be counted; 1 by default. */
  readonly countedDepths?: number;
  /** Of a quantised operand: depths come in aligned runs of this many, each of them all read or not at all. */
  readonly decodedDepths: number;
}

export class Reader {
  readonly dtype: DType;
  /** Elements in each piece. */
  readonly vector: number;
  readonly #k: KernelBuilder;
  readonly #operand: Accessor;
  readonly #counted: number;
  readonly #decoded: number;
  readonly #lines: readonly { line: number; cursor: Cursor; guard?: Value }[];

  constructor(k: KernelBuilder, operand: Accessor, toRead: LinesToRead) {
    const { batch, lines, lineCount, run, countedDepths = 1 } = toRead;
    this.dtype = operand.dtype;
    this.vector = Math.min(operand.vector, run);
    this.#k = k;
    this.#operand = operand;
    this.#counted = operand.rankOf(DEPTH) > 1 && operand.vectorAlong(DEPTH, run) === 1 ? countedDepths : 1;
    this.#decoded = toRead.decodedDepths;
    const start = operand.at(BATCH, batch, operand.origin);
    const step = operand.vectorAlong(LINE, run);
    const end = operand.quantized ? partsIn(lineCount, step).mul(step) : lineCount; // a panel is padded
    // A line past the edge feeds only sums that are never stored, so it can repeat the last one and needs no guard.
    this.#lines = lines.flatMap(({ index, guard }, line) =>
      line % step === 0 ? { line, cursor: operand.at(LINE, index.min(end.sub(step)), start), guard } : [],
    );
  }

  pieces(depths: readonly Position[]): Piece[] {
    const operand = this.#operand;
    let moves: Cursor[] = [];
    return depths.flatMap((position, depth) => {
      if (depth % operand.vectorAlong(DEPTH, this.vector) !== 0) return [];
      if (depth % this.#counted === 0) moves = operand.consecutive(DEPTH, position.index, this.#counted);
      const move = moves[depth % this.#counted];
      return this.#lines.map(({ line, cursor, guard }) => {
        const place = joinCursors(cursor, move);
        const address = this.#k.address(operand.memory, place.offset);
        return { line, depth, address, guard: all(guard, position.guard, operand.isPresent(place)) };
      });
    });
  }

  /** The stored elements, or the decoded weights, by line and then depth. */
  read(depths: readonly Position[]): Value[][] {
    if (this.#operand.quantized) return this.#decode(depths);
    const isAlongLine = this.#operand.along === LINE;
    const raw: Value[][] = [];
    for (const { line, depth, address, guard } of this.pieces(depths)) {
      this.#k.load(address.memory, new Value(address.index), this.vector, guard).forEach((element, next) => {
        (raw[isAlongLine ? line + next : line] ??= [])[isAlongLine ? depth : depth + next] = element;
      });
    }
    return raw;
  }

  #decode(depths: readonly Position[]): Value[][] {
    const [lines, length] = [this.vector, this.#decoded];
    const starts = depths.filter((_, depth) => depth % length === 0);
    return this.#lines.flatMap(({ cursor: line, guard }) => {
      const runs = starts.map(({ index, guard: isDue }) =>
        decodeRun(this.#k, this.#operand, { line, lines, first: index, length, guard: all(guard, isDue) }),
      );
      return range(lines).map((next) => runs.flatMap((run) => run[next]));
    });
  }
}

/**
 * For a kernel that stages nothing. The function that it gives reads this thread's rows of `lhs` and columns of `rhs`
 * at `depthRun` neighbouring depths, as values of the sums' type: by factor, then line, then depth.
 */
export function factorsReader(
  k: KernelBuilder,
  spec: Bound<ProductSpec>,
  { batch, rows, columns }: { batch: Value; rows: readonly Value[]; columns: readonly Value[] },
  depthRun: number,
): (depths: readonly Position[]) => Value[][][] {
  const readerOf = (side: 'lhs' | 'rhs', indices: readonly Value[], lineCount: Value): Reader => {
    const lines = indices.map((index) => ({ index }));
    const run = spec[side].along === DEPTH ? depthRun : Math.min(lines.length, 4);
    return new Reader(k, new Accessor(k, spec[side]), { batch, lines, lineCount, run, decodedDepths: depthRun });
  };
  const readers = [readerOf('lhs', rows, spec.m), readerOf('rhs', columns, spec.n)];
  return (depths) =>
    readers.map((reader) =>
      reader.read(depths).map((line) => line.map((raw) => decodeElement(k, raw, reader.dtype).to(spec.sumType))),
    );
}
