// The blocked loop nest, which native/jobs/gemm.h draws.
import { byteWidth } from '@warpweft/dtype';

import type { GemmJob } from '../../jobs/jobs.js';
import type { Matrix } from '../../jobs/matrix.js';
import { ceilDiv } from '../../plan/grid.js';
import { ZEROS } from '../emit/instructions.js';
import { emitFinish, type Finish } from '../kernels/finish.js';
import { ADD, OVERWRITE, RESUME } from '../kernels/broadcast.js';
import { fallbackOf, type Fallback } from './absent.js';
import { Addressing } from './addressing.js';
import { lhsPresenterOf, type PresentLhs } from './lhs.js';
import { Writer } from './output.js';
import { presenterOf, type Present, type Rhs } from './rhs.js';
import { blockOf, pitchFor, stageOf } from './setup.js';
import type { Block, Frame, Region, Rows, Setup, Stage } from './setup.js';
import { multiplierOf, type Multiply } from './multiply.js';

const NO_RHS: Rhs = { address: ZEROS, pitch: 0, panel: 0 };

function rowsFrom({ address, pitch }: Rows, row: number): Rows {
  return { address: address + row * pitch, pitch };
}

export class Gemm {
  readonly #job: GemmJob;
  readonly #presentLhs: PresentLhs;
  readonly #present: Present;
  readonly #multiply: Multiply;
  readonly #writer: Writer;
  readonly #fallback: Fallback | undefined;
  readonly #add: Finish | undefined;
  readonly #sumsBuffer: Region | undefined;
  readonly #chainBuffer: Region | undefined;
  /** Whether there is room for all of a block's sums, and not only for mc rows. */
  readonly #holdsBlock: boolean;

  constructor(setup: Setup, job: GemmJob) {
    const { kernel, grid, depth, kc, mc } = job;
    const isSplit = job.splitDepth < depth;
    this.#job = job;
    this.#presentLhs = lhsPresenterOf(setup, job);
    this.#present = presenterOf(setup, { b: job.b, kernel, depth: kc, columns: grid.blockColumns }, job.rhs);
    this.#multiply = multiplierOf(setup, kernel, job.mr);
    this.#writer = new Writer(setup, job.output, kernel.sum, mc, grid.blockColumns);
    this.#fallback = job.terms && fallbackOf(setup, job, job.terms);
    this.#holdsBlock = this.#writer.canHoldSums || depth > kc;
    const hasChains = job.chainDepth < Math.min(job.splitDepth, depth);
    const adding = { sum: kernel.sum, bias: undefined, hasAddend: true, activation: 'none' } as const;
    this.#add = isSplit || hasChains ? setup.library.get(emitFinish, adding) : undefined;
    this.#chainBuffer = hasChains
      ? setup.reserve(grid.blockRows, grid.blockColumns * byteWidth(kernel.sum))
      : undefined;
    this.#sumsBuffer =
      isSplit || this.#writer.canHoldSums
        ? undefined
        : setup.reserve(this.#holdsBlock ? grid.blockRows : mc, grid.blockColumns * byteWidth(kernel.sum));
  }

  /** Computes and writes any part of the result, if k is not split and b not packed already. Or else, one block. */
  compute(frame: Frame, { batch, row, rows, column, columns }: Block): void {
    const { blockRows, blockColumns } = this.#job.grid;
    for (let i = 0; i < rows; i += blockRows) {
      for (let j = 0; j < columns; j += blockColumns) {
        const block = blockOf(
          batch,
          row + i,
          Math.min(blockRows, rows - i),
          column + j,
          Math.min(blockColumns, columns - j),
        );
        const sums = this.#sumsBuffer?.in(frame) ?? this.#writer.matrix.rowsAt(frame, batch, block.row, block.column);
        this.sum(frame, block, 0, this.#job.depth, sums);
      }
    }
  }

  /** Sums k from `begin` to `end` into a block. If that is all of k, it finishes each mc rows as they complete. */
  sum(frame: Frame, { batch, row, rows, column, columns }: Block, begin: number, end: number, sums: Rows): void {
    const { depth, kc, mc, reorders, chainDepth } = this.#job;
    let k = begin;
    do {
      const steps = Math.min(kc, end - k);
      const inChain = (k - begin) % chainDepth;
      const chain = (k - inChain > begin && this.#chainBuffer?.in(frame)) || sums;
      const update = inChain === 0 ? OVERWRITE : reorders ? ADD : RESUME;
      const endsChain = chain !== sums && (inChain + steps === chainDepth || k + steps === end);
      const b = steps > 0 ? this.#present(frame, blockOf(batch, k, steps, column, columns)) : NO_RHS;
      for (let i = 0; i < rows; i += mc) {
        const part = blockOf(batch, row + i, Math.min(mc, rows - i), column, columns);
        const at = this.#holdsBlock ? i : 0;
        const a = this.#presentLhs(frame, blockOf(batch, part.row, part.rows, k, steps));
        this.#multiply(a, b, rowsFrom(chain, at), part.rows, columns, steps, update);
        if (endsChain) this.add(part, rowsFrom(chain, at), rowsFrom(sums, at));
        if (begin === 0 && k + steps === depth) this.finish(frame, part, rowsFrom(sums, at));
      }
    } while ((k += kc) < end);
  }

  add({ rows, columns }: Block, sums: Rows, { address, pitch }: Rows): void {
    this.#add?.(address, pitch, address, pitch, sums.address, sums.pitch, 0, rows, columns, 1, 1, 0);
  }

  finish(frame: Frame, part: Block, sums: Rows): void {
    this.#fallback?.(frame, part, sums);
    this.#writer.write(frame, part, sums);
  }
}

/** Each split of k has sums of its own, which are then added in order: the result does not depend on who ran what. */
function splitStages(setup: Setup, job: GemmJob, gemm: Gemm): Stage[] {
  const { grid, depth, splitDepth, mc, kernel } = job;
  const [splits, width] = [ceilDiv(depth, splitDepth), byteWidth(kernel.sum)];
  const pitch = pitchFor(grid.columns * width);
  const splitBytes = grid.batch * grid.rows * pitch;
  const sumsOf = (frame: Frame, split: number, { batch, row, column }: Block): Rows => ({
    address: frame.shared + split * splitBytes + (batch * grid.rows + row) * pitch + column * width,
    pitch,
  });
  setup.sharedBytes = splits * splitBytes;

  const parts = Array.from({ length: splits }, (_, split) => {
    const [begin, end] = [split * splitDepth, Math.min((split + 1) * splitDepth, depth)];
    return stageOf(grid, (block, frame) => gemm.sum(frame, block, begin, end, sumsOf(frame, split, block)));
  });
  const { tasks } = parts[0];
  const summing: Stage = {
    tasks: splits * tasks,
    run: (task, frame) => parts[Math.floor(task / tasks)].run(task % tasks, frame),
  };
  const adding = stageOf(grid, ({ batch, row, rows, column, columns }, frame) => {
    for (let i = 0; i < rows; i += mc) {
      const part = blockOf(batch, row + i, Math.min(mc, rows - i), column, columns);
      for (let split = 1; split < splits; split++) gemm.add(part, sumsOf(frame, split, part), sumsOf(frame, 0, part));
      gemm.finish(frame, part, sumsOf(frame, 0, part));
    }
  });
  return [summing, adding];
}

/** Matrices that fit the first-level cache: the kernel runs straight on the operands. */
function smallStage(setup: Setup, { grid, kernel, depth, mr, output, ...factors }: GemmJob): Stage {
  const [a, b] = [factors.a as Matrix, factors.b].map((matrix) => new Addressing(matrix));
  const writer = new Writer(setup, output, kernel.sum, grid.blockRows, grid.blockColumns);
  const multiply = multiplierOf(setup, kernel, mr);
  const panel = kernel.nr * b.width;
  return stageOf(grid, (block, frame) => {
    const { batch, row, column } = block;
    const sums = writer.matrix.rowsAt(frame, batch, row, column);
    const { address, pitch } = b.rowsAt(frame, batch, 0, column);
    multiply(
      a.rowsAt(frame, batch, row, 0),
      { address, pitch, panel },
      sums,
      block.rows,
      block.columns,
      depth,
      OVERWRITE,
    );
    if (!writer.isIdentity) writer.write(frame, block, sums);
  });
}

export function prepareGemm(setup: Setup, job: GemmJob): Stage[] {
  if (job.isSmall) return [smallStage(setup, job)];
  const gemm = new Gemm(setup, job);
  if (job.splitDepth < job.depth) return splitStages(setup, job, gemm);
  return [stageOf(job.grid, (block, frame) => gemm.compute(frame, block))];
}
