// Loads the operands of mma.sync from a swizzled tile, 16 lines by 32 bytes of depth with one ldmatrix.
//
// mma.sync wants them as four quarters of 8 lines by 16 bytes. In each, lane 4g + t holds word t of line g.
import { DEPTH, type SharedTile } from '@warpweft/gpu';
import { bytesOf, constant, type KernelBuilder, type Value, type Variable } from '@warpweft/kernel-ir';

import { issue } from '../ptx/instructions.js';

export const FRAGMENT_LINES = 16;

/** Where quarter 0 to 3 lies, each half being 0 or 1. The order is that of the instruction's registers. */
type Halves = (quarter: Value) => { readonly lineHalf: Value; readonly depthHalf: Value };

/** One operand A. */
export const LHS_HALVES: Halves = (quarter) => ({ lineHalf: quarter.rem(2), depthHalf: quarter.div(2) });
/** Two operands B. */
export const RHS_HALVES: Halves = (quarter) => ({ lineHalf: quarter.div(2), depthHalf: quarter.rem(2) });

export interface FragmentLoader {
  /** Whether line g of half h is line 2g + h of the 16, and not 8h + g. */
  readonly isInterleaved: boolean;
  /** The four quarters that start at `line` and `depth`. */
  load(stage: Value, line: Value, depth: number): Value[];
}

export function fragmentLoader(k: KernelBuilder, tile: SharedTile, halves: Halves): FragmentLoader {
  const isTransposed = tile.along !== DEPTH;
  if (isTransposed && bytesOf(tile.memory.element) === 1) return transposedBytes(k, tile, halves);
  const { lineHalf, depthHalf } = halves(k.thread.div(8).rem(4));
  const row = k.thread.rem(8);
  const ownLine = k.let('laneLine', lineHalf.fma(8, isTransposed ? 0 : row));
  const ownDepth = k.let('laneDepth', depthHalf.fma(tile.vector, isTransposed ? row : 0));
  return {
    isInterleaved: false,
    load: (stage, line, depth) => loadMatrices(k, tile, tile.indexOf(stage, line.add(ownLine), ownDepth.add(depth))),
  };
}

/**
 * ldmatrix transposes pairs of bytes, so from each matrix lane 4g + t gets lines 2g and 2g + 1 at two depths. Two
 * matrices are given the rows that make those depths 4t to 4t + 3, and prmt sorts their bytes by line. For t ≥ 2 the
 * two change places, which keeps the 8 rows of each matrix in different banks.
 */
function transposedBytes(k: KernelBuilder, tile: SharedTile, halves: Halves): FragmentLoader {
  const { lineHalf: matrix, depthHalf } = halves(k.thread.div(8).rem(4));
  const row = k.thread.rem(8);
  const inWord = matrix.xor(row.div(4)).fma(2, row.rem(2));
  const ownDepth = k.let('laneDepth', depthHalf.fma(tile.vector, row.div(2).fma(4, inWord)));
  const isInOrder = k.thread.rem(4).lt(2);
  const selectors = [
    k.let('evenBytes', isInOrder.select(constant('u32', 0x6420), 0x2064)),
    k.let('oddBytes', isInOrder.select(constant('u32', 0x7531), 0x3175)),
  ];
  const places = [0, 1, 2, 3].map((quarter) => halves(constant('u32', quarter)));
  return {
    isInterleaved: true,
    load: (stage, line, depth) => {
      const words = loadMatrices(k, tile, tile.indexOf(stage, line, ownDepth.add(depth)));
      return places.map((place) => {
        const pair = words.filter((_, quarter) => places[quarter].depthHalf.known === place.depthHalf.known);
        const sorted = newWord(k);
        issue(k, { name: 'prmt' }, [sorted], [...pair, selectors[Number(place.lineHalf.known)]]);
        return sorted;
      });
    },
  };
}

function newWord(k: KernelBuilder): Variable {
  return k.variable('fragment', constant('u32', 0));
}

function loadMatrices(k: KernelBuilder, tile: SharedTile, index: Value): Value[] {
  const words = [0, 1, 2, 3].map(() => newWord(k));
  issue(k, { name: 'ldmatrix', isTransposed: tile.along !== DEPTH }, words, [k.address(tile.memory, index)]);
  return words;
}
