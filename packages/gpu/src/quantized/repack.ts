// From the blocks of a GGUF file to panels. Each thread gathers the fields of one word.
import { buffer, constant, createLaunch, index } from '@warpweft/kernel-ir';
import type { Argument, Bound, BufferArgument, KernelBuilder, Launch, Value, ValueLike } from '@warpweft/kernel-ir';
import { blockFormats, PANEL_ROWS, rowBytesOf, type BitRun, type RepackDescriptor } from '@warpweft/quant/internal';
import { roundUp } from '@warpweft/tensor/internal';

import type { Candidate } from '../planning/candidate.js';
import { fieldsPerWord, planesOf, rowOf, shiftOf, WORD_BITS, type Format, type Plane } from './panels.js';

const THREADS = 128;

interface RepackSpec {
  readonly format: Format;
  readonly blocks: BufferArgument;
  readonly panels: BufferArgument;
  readonly rows: Argument;
  readonly columns: Argument;
  readonly rowBytes: Argument;
  /** Within a row, the first word of each plane, and then the end of the last. */
  readonly starts: readonly Argument[];
  readonly words: Argument;
}

export function repackCandidates(descriptor: RepackDescriptor): Candidate[] {
  const { format, rows, columns } = descriptor;
  const [row, rowBytes] = [rowOf(descriptor), rowBytesOf(format, columns)];
  const words = roundUp(rows, PANEL_ROWS) * row.words;
  const spec: RepackSpec = {
    format,
    blocks: buffer({ element: 'u8', writable: false, span: rows * rowBytes, slot: 0 }),
    panels: buffer({ element: 'u32', writable: true, span: words, slot: 1 }),
    rows: index(rows),
    columns: index(columns),
    rowBytes: index(rowBytes),
    starts: [...row.starts, row.words].map(index),
    words: index(words),
  };
  const blocks = Math.ceil(words / THREADS);
  const launches = (): Launch[] => [createLaunch({ name: 'repack', threads: THREADS, blocks, spec, emit: emitRepack })];
  const operands = { inputs: ['uint8'], outputs: ['uint8'] } as const;
  const panelBytes = (PANEL_ROWS * row.words * WORD_BITS) / 8;
  return [{ name: `repack_${format}`, order: 'sequential', operands, panelBytes, launches }];
}

function emitRepack(k: KernelBuilder, spec: Bound<RepackSpec>): void {
  const { blockLength, blockBytes } = blockFormats[spec.format];
  const { starts } = spec;
  const flat = k.let('flat', k.globalThread);
  k.returnIf(flat.ge(spec.words));
  const rowWords = starts[starts.length - 1];
  const row = k.let('row', flat.div(PANEL_ROWS).div(rowWords).fma(PANEL_ROWS, flat.rem(PANEL_ROWS)));
  const word = k.let('word', flat.div(PANEL_ROWS).rem(rowWords));
  const packed = k.variable('packed', constant('u32', 0));

  planesOf(spec.format).forEach((plane, position) => {
    const [perWord, perBlock] = [fieldsPerWord(plane), blockLength / plane.span];
    const addField = (inWord: Value): void => {
      const field = k.let('field', word.sub(starts[position]).fma(perWord, inWord));
      k.when(field.mul(plane.span).lt(spec.columns), () => {
        const block = k.let('block', field.div(perBlock).fma(blockBytes, row.mul(spec.rowBytes)));
        const byteAt = (byte: ValueLike): Value => k.load(spec.blocks, block.add(byte))[0];
        const bits = readField(k, byteAt, plane.source, k.let('item', field.rem(perBlock).to('u32')));
        k.assign(packed, packed.or(bits.xor(plane.flip).shl(shiftOf(plane, inWord))));
      });
    };
    const isInPlane = word.ge(starts[position]).and(word.lt(starts[position + 1]));
    k.when(isInPlane.and(row.lt(spec.rows)), () => k.loop('inWord', { end: perWord }, addField));
  });
  k.store(spec.panels, flat, [packed]);
}

/** The bits of a block's `item`-th field. */
function readField(k: KernelBuilder, byteAt: (byte: ValueLike) => Value, source: Plane['source'], item: Value): Value {
  const bitsAt = (byte: ValueLike, shift: ValueLike, bits: number): Value =>
    byteAt(byte)
      .shr(shift)
      .and(2 ** bits - 1);
  if ('runs' in source) {
    const joined = (runs: readonly BitRun[]): Value =>
      runs.reduceRight(
        (higher, { byte, shift, bits }) => higher.shl(bits).or(bitsAt(byte, shift, bits)),
        constant('u32', 0),
      );
    return source.runs.map(joined).reduce((others, bits, each) => k.let('bits', item.eq(each).select(bits, others)));
  }
  const { at, bits, lanes } = source; // as `runOf` does on the host
  const [round, perByte] = [k.let('round', item.div(lanes)), 8 / bits];
  return bitsAt(round.div(perByte).fma(lanes, item.rem(lanes)).add(at), round.rem(perByte).mul(bits), bits);
}
