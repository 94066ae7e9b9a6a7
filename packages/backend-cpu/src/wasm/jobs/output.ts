// Where finished sums go: through the epilogue, and into a matrix of any dtype and layout.
import type { DType } from '@warpweft/dtype';

import type { Output } from '../../jobs/jobs.js';
import { emitFinish, type Finish } from '../kernels/finish.js';
import type { Addressing } from './addressing.js';
import { blockOf, valueOf, type Block, type Frame, type Region, type Rows, type Setup } from './setup.js';
import { Gather, Scatter } from './transfer.js';

const NO_ROWS: Rows = { address: 0, pitch: 0 };

export class Writer {
  readonly matrix: Addressing;
  /** Whether the output itself can hold the running sums. */
  readonly canHoldSums: boolean;
  readonly isIdentity: boolean;
  readonly #output: Output;
  readonly #scatter: Scatter;
  readonly #hasRows: boolean;
  readonly #finish: Finish | undefined;
  readonly #bias: Gather | undefined;
  readonly #addend: Gather | undefined;
  readonly #biasBuffer: Region | undefined;
  readonly #addendBuffer: Region | undefined;

  /** Blocks are at most `maxRows` × `maxColumns`. */
  constructor(setup: Setup, output: Output, sum: DType, maxRows: number, maxColumns: number) {
    const { alpha, activation, bias, addend } = output;
    this.#output = output;
    this.#scatter = new Scatter(setup, output.matrix, sum);
    this.matrix = this.#scatter.matrix;
    this.#hasRows = this.matrix.hasRowsOf(sum);
    this.canHoldSums = this.#hasRows && !addend;
    this.isIdentity = alpha === 1 && activation === 'none' && !bias && !addend;
    const spec = { sum, bias: bias?.along, hasAddend: addend !== undefined, activation };
    this.#finish = this.isIdentity ? undefined : setup.library.get(emitFinish, spec);
    this.#bias = bias && new Gather(setup, bias.values, sum);
    this.#addend = addend && new Gather(setup, addend, sum);
    this.#biasBuffer = this.#bias?.reserve(setup, 1, bias?.along === 'rows' ? maxRows : maxColumns);
    this.#addendBuffer = this.#addend?.reserve(setup, maxRows, maxColumns);
  }

  /** Finishes a block of sums, which may be overwritten. */
  write(frame: Frame, block: Block, sums: Rows): void {
    const target = this.#hasRows ? this.matrix.rowsAt(frame, block.batch, block.row, block.column) : sums;
    if (this.#finish) {
      const { alpha, beta, slope } = this.#output;
      const addend = this.#addend?.view(frame, block, this.#addendBuffer) ?? NO_ROWS;
      // prettier-ignore
      this.#finish(sums.address, sums.pitch, target.address, target.pitch, addend.address, addend.pitch,
        this.#viewBias(frame, block), block.rows, block.columns, valueOf(alpha, frame), valueOf(beta, frame), slope);
    }
    if (!this.#hasRows || (this.isIdentity && target.address !== sums.address)) this.#scatter.copy(frame, block, sums);
  }

  #viewBias(frame: Frame, { batch, row, rows, column, columns }: Block): number {
    if (!this.#bias) return 0;
    const isByRow = this.#output.bias?.along === 'rows';
    const wanted = isByRow ? blockOf(batch, 0, 1, row, rows) : blockOf(batch, 0, 1, column, columns);
    return this.#bias.view(frame, wanted, this.#biasBuffer).address;
  }
}
