// What an operation brings to the planner: the ways in which a device can run it.
import { byteWidth, type DType } from '@warpweft/dtype';
import type { Launch } from '@warpweft/kernel-ir';

import type { Alignment } from '../addressing/access.js';
import type { ProductKernel } from '../product/kernel.js';

/** One list: the inputs in the descriptor's order, the outputs, then the temporaries. A slot is a position in it. */
export interface Operands {
  /** Bindings count their offsets in these dtypes. An input that is not read has none. */
  readonly inputs: readonly (DType | undefined)[];
  readonly outputs: readonly DType[];
  /** Lent for one run, with any contents. */
  readonly temporaries?: readonly { readonly dtype: DType; readonly length: number }[];
}

/** A product kernel as a problem would use it: all that its self-check has to reproduce. */
export interface Probe {
  readonly kernel: ProductKernel;
  readonly dtype: DType;
  /** The operands' directions, which may decide the instructions: LINE or DEPTH. */
  readonly lhsAlong: number;
  readonly rhsAlong: number;
}

/** One way to run a problem: one or more launches, in order. */
export interface Candidate {
  readonly name: string;
  readonly order: 'sequential' | 'reordered';
  readonly operands: Operands;
  /** Marks the one that tuning checks the others against. Without a mark, that is the last. */
  readonly isPlainest?: boolean;
  /** Only a product has one. */
  readonly probe?: Probe;
  /** Only a repacking has one. */
  readonly panelBytes?: number;
  launches(isAligned: Alignment): Launch[];
}

export function workspaceBytesOf({ operands: { temporaries = [] } }: Candidate): number {
  return temporaries.reduce((bytes, { dtype, length }) => bytes + length * byteWidth(dtype), 0);
}
