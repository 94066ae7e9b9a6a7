// An operand's tile in shared memory, as ldmatrix and wgmma read it.
//
// The tile keeps the operand's direction, so that copies move 16-byte chunks unchanged. Call that direction's index
// the column, and the other the row. Columns are cut into panels of at most 128 bytes:
//
//     [stage, panel, row, column in the panel]
//
// Then the chunks of each row are exchanged, by XORing address bits 4 and up with bits 7 and up. The same chunk of 8
// neighbouring rows, which is what the matrix instructions read at once, thereby covers all 32 banks.
import type { DType } from '@warpweft/dtype';
import { decodeElement, DEPTH, type Factor, type SharedTile } from '@warpweft/gpu';
import { bytesOf, type ElementType, type KernelBuilder, type Value } from '@warpweft/kernel-ir';

import { splitConstant } from '../ptx/constant-part.js';
import type { MatrixElement } from '../ptx/instructions.js';

export const CHUNK_BYTES = 16;
export const PANEL_BYTES = 128;
/** The swizzle repeats after this many rows. */
export const GROUP_ROWS = 8;

export interface TileShape extends Factor {
  readonly lines: number;
  readonly depth: number;
  readonly stages: number;
}

/** float8 is widened to float16, which holds it exactly. The 8-bit instructions would sum with fewer bits. */
export function matrixElementOf(dtype: DType): MatrixElement {
  const own: Partial<Record<DType, MatrixElement>> = { int8: 's8', uint8: 'u8', bfloat16: 'bf16' };
  return own[dtype] ?? 'f16';
}

function storedAs(dtype: DType): ElementType {
  const element = matrixElementOf(dtype);
  return element === 's8' ? 'i8' : element;
}

function widen(k: KernelBuilder, raw: Value, dtype: DType): Value {
  if (dtype === 'float8_e5m2') return raw.shl(8);
  return dtype === 'float8_e4m3fn' ? decodeElement(k, raw, dtype).toHalf() : raw;
}

/** `[rest, known]`, where `known` is a multiple of `period`. Accesses that differ only in it share a register. */
function splitPeriods(index: Value, period: number): [Value, number] {
  const [rest, known] = splitConstant(index);
  return [rest.add(known % period), known - (known % period)];
}

export function swizzledTile(k: KernelBuilder, name: string, shape: TileShape): SharedTile {
  const { dtype, along, lines, depth, stages } = shape;
  const element = storedAs(dtype);
  const [rows, columns] = along === DEPTH ? [lines, depth] : [depth, lines];
  const [chunk, widest] = [CHUNK_BYTES, PANEL_BYTES].map((bytes) => bytes / bytesOf(element));
  const width = Math.min(columns, widest);

  const indexOf = (stage: Value, anyRow: Value, anyColumn: Value): Value => {
    const [row, wholeGroups] = splitPeriods(anyRow, GROUP_ROWS);
    const [column, wholePanels] = splitPeriods(anyColumn, width);
    const exchange = row.div(widest / width).rem(width / chunk);
    const inPanel = row.fma(width, column.rem(width).xor(exchange.mul(chunk)));
    const inStage = columns > width ? column.div(width).fma(rows * width, inPanel) : inPanel;
    return stage.fma(rows * columns, inStage).add(wholeGroups * width + wholePanels * rows);
  };
  return {
    // wgmma swizzles the address itself, so a tile has to start where the pattern does.
    memory: k.shared(name, element, stages * rows * columns, GROUP_ROWS * PANEL_BYTES),
    along,
    vector: chunk,
    needsWholeVectors: true,
    indexOf: (stage, line, at) => (along === DEPTH ? indexOf(stage, line, at) : indexOf(stage, at, line)),
    convert: (raw) => widen(k, raw, dtype),
  };
}
