// The ways in which a block of b reaches the kernel. `RhsSource` says when each pays.
import { byteWidth } from '@warpweft/dtype';

import { haloOf, type Microkernel, type RhsSource, type Staging } from '../../jobs/jobs.js';
import { countOf, keepsBits, transposed, type Matrix } from '../../jobs/matrix.js';
import type { Weights } from '../../jobs/quantized.js';
import { ceilDiv } from '../../plan/grid.js';
import { range } from '../emit/builder.js';
import { LANES } from '../kernels/quantized/step-reader.js';
import { packedLayout, packerOf, panelElements, type RhsBlocks } from './packer.js';
import { widenerOf } from './quantize.js';
import { blockOf, type Block, type Frame, type Region, type Setup } from './setup.js';
import { Gather, moveOf } from './transfer.js';

/** The `b`, `bPitch` and `bPanel` of a MicrokernelCall. */
export interface Rhs {
  readonly address: number;
  readonly pitch: number;
  readonly panel: number;
}

export type Present = (frame: Frame, block: Block) => Rhs;

export function panelsAt(address: number, kernel: Microkernel, depth: number): Rhs {
  const width = byteWidth(kernel.rhs);
  return { address, pitch: kernel.nr * kernel.kr * width, panel: panelElements(kernel, depth) * width };
}

function elementsOf(kernel: Microkernel, depth: number, columns: number): number {
  return panelElements(kernel, depth) * ceilDiv(columns, kernel.nr);
}

function reservePanels(setup: Setup, { kernel, depth, columns }: RhsBlocks): Region {
  return setup.reserve(1, elementsOf(kernel, depth, columns) * byteWidth(kernel.rhs));
}

/** Contiguous lines of b, which are rows for a broadcast kernel and columns for a dot kernel. */
function unpacked(setup: Setup, { b, kernel, depth, columns: maxColumns }: RhsBlocks): Present {
  const isDot = kernel.form === 'dot';
  const source = new Gather(setup, isDot ? transposed(b) : b, kernel.rhs);
  const buffer = isDot ? source.reserve(setup, maxColumns, depth) : source.reserve(setup, depth, maxColumns);
  const panel = kernel.nr * byteWidth(kernel.rhs);
  return (frame, block) => {
    const { batch, row, rows, column, columns } = block;
    const { address, pitch } = source.view(frame, isDot ? blockOf(batch, column, columns, row, rows) : block, buffer);
    return { address, pitch, panel };
  };
}

function packed(setup: Setup, blocks: RhsBlocks): Present {
  const pack = packerOf(setup, blocks, blocks.kernel.rhs);
  const panels = reservePanels(setup, blocks);
  return (frame, block) => {
    const { address } = panels.in(frame);
    pack(frame, block, address);
    return panelsAt(address, blocks.kernel, block.rows);
  };
}

/** If the panels are narrower than the kernel reads, each block is widened first. */
function prepacked(setup: Setup, blocks: RhsBlocks, panels: Matrix): Present {
  const { b, kernel } = blocks;
  const find = packedLayout(panels, kernel, countOf(b.columns));
  if (keepsBits(panels.dtype, kernel.rhs)) return (frame, block) => panelsAt(find(frame, block), kernel, block.rows);
  const widen = moveOf(setup, panels.dtype, kernel.rhs);
  const widened = reservePanels(setup, blocks);
  return (frame, block) => {
    const { address } = widened.in(frame);
    const count = elementsOf(kernel, block.rows, block.columns);
    widen(find(frame, block), 0, byteWidth(panels.dtype), address, 0, byteWidth(kernel.rhs), 1, count);
    return panelsAt(address, kernel, block.rows);
  };
}

/** Widened into micro-panels, four columns at a time. */
function quantized(setup: Setup, blocks: RhsBlocks, weights: Weights): Present {
  const { kernel } = blocks;
  const [widen, panels] = [widenerOf(setup, weights, 4 * kernel.nr), reservePanels(setup, blocks)];
  return (frame, { row, rows, column, columns }) => {
    const rhs = panelsAt(panels.in(frame).address, kernel, rows);
    for (let j = 0; j < columns; j += LANES)
      widen(frame, column + j, row, rows, rhs.address + Math.floor(j / kernel.nr) * rhs.panel + 4 * (j % kernel.nr));
    return rhs;
  };
}

/** Row k of b is a shifted line of a staged image, so each cell is copied once, however many taps read it. */
function shifted(setup: Setup, { kernel, depth, columns: maxColumns }: RhsBlocks, staging: Staging): Present {
  const { taps, lines: perChannel } = staging;
  const [halo, width] = [haloOf(staging), byteWidth(kernel.rhs)];
  const image = new Gather(setup, staging.image, kernel.rhs);
  const lineOf = (k: number): number => (k / taps.length) * perChannel;
  const buffer = setup.reserve(lineOf(depth), (maxColumns + halo) * width);
  const offsets = setup.table(
    range(depth / taps.length).flatMap((channel) =>
      taps.map(({ line, shift }) => (channel * perChannel + line) * buffer.pitch + shift * width),
    ),
  );
  return (frame, { batch, row, rows, column, columns }) => {
    const cells = blockOf(batch, lineOf(row), lineOf(rows), column, columns + halo);
    const { address } = image.copy(frame, cells, buffer.in(frame));
    return { address, pitch: offsets(frame), panel: kernel.nr * width };
  };
}

export function presenterOf(setup: Setup, blocks: RhsBlocks, source: RhsSource): Present {
  switch (source.kind) {
    case 'unpacked':
      return unpacked(setup, blocks);
    case 'packed':
      return packed(setup, blocks);
    case 'prepacked':
      return prepacked(setup, blocks, source.panels);
    case 'quantized':
      return quantized(setup, blocks, source.weights);
    case 'shifted':
      return shifted(setup, blocks, source.staging);
  }
}
