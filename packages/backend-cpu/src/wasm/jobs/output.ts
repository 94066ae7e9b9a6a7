// Where finished sums go: through the epilogue, and into a matrix of any dtype and layout.
import type { DType } from '@warpweft/dtype';

import { epilogueDTypeOf, type ChannelValues, type Output } from '../../jobs/jobs.js';
import { emitFinish, emitScale, type Finish, type Scale } from '../kernels/finish.js';
import type { Addressing } from './addressing.js';
import { blockOf, valueOf, type Block, type Frame, type Region, type Rows, type Setup } from './setup.js';
import { Gather, Scatter } from './transfer.js';

const NO_ROWS: Rows = { address: 0, pitch: 0 };

/** The address of the values for a block. */
type ViewChannels = (frame: Frame, block: Block) => number;

function channelViewOf(setup: Setup, { along, values }: ChannelValues, dtype: DType, largest: Block): ViewChannels {
  const partOf = ({ batch, row, rows, column, columns }: Block): Block =>
    along === 'rows' ? blockOf(batch, 0, 1, row, rows) : blockOf(batch, 0, 1, column, columns);
  const gather = new Gather(setup, values, dtype);
  const buffer = gather.reserve(setup, 1, partOf(largest).columns);
  return (frame, block) => gather.view(frame, partOf(block), buffer).address;
}

export class Writer {
  readonly matrix: Addressing;
  /** Whether the output itself can hold the running sums. */
  readonly canHoldSums: boolean;
  readonly isIdentity: boolean;
  readonly #output: Output;
  readonly #scatter: Scatter;
  readonly #hasRows: boolean;
  readonly #finish: Finish | undefined;
  readonly #scale: { readonly apply: Scale; readonly view: ViewChannels } | undefined;
  readonly #bias: ViewChannels | undefined;
  readonly #addend: Gather | undefined;
  readonly #addendBuffer: Region | undefined;

  /** Blocks are at most `maxRows` × `maxColumns`. */
  constructor(setup: Setup, output: Output, sum: DType, maxRows: number, maxColumns: number) {
    const { alpha, activation, bias, scale, addend } = output;
    const dtype = epilogueDTypeOf(output, sum);
    const largest = blockOf(0, 0, maxRows, 0, maxColumns);
    this.#output = output;
    this.#scatter = new Scatter(setup, output.matrix, dtype);
    this.matrix = this.#scatter.matrix;
    this.#hasRows = this.matrix.hasRowsOf(dtype);
    this.canHoldSums = this.#hasRows && !addend;
    this.isIdentity = alpha === 1 && activation === 'none' && !bias && !scale && !addend;
    const spec = { sum: dtype, bias: bias?.along, hasAddend: addend !== undefined, activation };
    this.#finish = this.isIdentity ? undefined : setup.library.get(emitFinish, spec);
    this.#scale = scale && {
      apply: setup.library.get(emitScale, { sum: scale.sum, along: scale.along }),
      view: channelViewOf(setup, scale, dtype, largest),
    };
    this.#bias = bias && channelViewOf(setup, bias, dtype, largest);
    this.#addend = addend && new Gather(setup, addend, dtype);
    this.#addendBuffer = this.#addend?.reserve(setup, maxRows, maxColumns);
  }

  /** Finishes a block of sums, which may be overwritten. */
  write(frame: Frame, block: Block, sums: Rows): void {
    const target = this.#hasRows ? this.matrix.rowsAt(frame, block.batch, block.row, block.column) : sums;
    if (this.#finish) {
      const { alpha, beta, slope } = this.#output;
      this.#scale?.apply(sums.address, sums.pitch, this.#scale.view(frame, block), block.rows, block.columns);
      const addend = this.#addend?.view(frame, block, this.#addendBuffer) ?? NO_ROWS;
      // prettier-ignore
      this.#finish(sums.address, sums.pitch, target.address, target.pitch, addend.address, addend.pitch,
        this.#bias?.(frame, block) ?? 0, block.rows, block.columns, valueOf(alpha, frame), valueOf(beta, frame), slope);
    }
    if (!this.#hasRows || (this.isIdentity && target.address !== sums.address)) this.#scatter.copy(frame, block, sums);
  }
}
