// The operations of the CPU backend.
import type { AttentionDescriptor } from '@warpweft/attention/internal';
import { show } from '@warpweft/dtype/internal';
import type { Epilogue } from '@warpweft/gemm';
import type { Descriptor } from '@warpweft/tensor/backend';
import { invalidArgument } from '@warpweft/tensor/internal';

import type { Machine } from '../engine.js';
import { panelBytesOf } from '../jobs/quantized.js';
import { attentionCandidates, sharesAttentionPlan } from './attention.js';
import { convCandidates } from './conv/candidates.js';
import { foldCandidates } from './conv/fold.js';
import { copyCandidates } from './elementwise.js';
import { matmulCandidates } from './matmul.js';
import type { Candidate } from './plan.js';
import { poolCandidates } from './pool.js';
import { dequantizeCandidates, quantizeCandidates } from './quantized/convert.js';
import { quantizedMatmulCandidates } from './quantized/matmul.js';
import { repackCandidates } from './quantized/repack.js';
import { gatherCandidates, topKCandidates } from './selection.js';
import { inputCountOf, rowsCandidates } from './rows/candidates.js';

export interface CpuOperation<Problem extends Descriptor = Descriptor> {
  /** How many inputs its descriptor lists, the optional ones included. The outputs follow them among the operands. */
  readonly inputs: number | ((descriptor: Problem) => number);
  /** Those that honour the problem's accumulation and tile, from the likely fastest to the plainest. */
  readonly candidates: (descriptor: Problem, machine: Machine) => Candidate[];
  /** For a run that brings none of its own. */
  readonly scalars?: (descriptor: Problem) => readonly number[];
  readonly panelBytes?: (descriptor: Problem) => number;
  /** For an operation with a size that changes from call to call. Its jobs get that after the scalars. */
  readonly length?: {
    readonly of: (descriptor: Problem) => number;
    /** Whether the plans made for one problem are right for the other. */
    readonly sharesPlan: (planned: Problem, other: Problem) => boolean;
  };
}

const PRODUCT = { inputs: 5, scalars: ({ epilogue }: { epilogue: Epilogue }) => [epilogue.alpha, epilogue.beta] };

const ATTENTION: CpuOperation<AttentionDescriptor> = {
  inputs: 4,
  candidates: attentionCandidates,
  scalars: ({ scale }) => [scale],
  length: { of: ({ keys }) => keys, sharesPlan: sharesAttentionPlan },
};

const OPERATIONS: Readonly<Record<string, CpuOperation<never>>> = {
  copy: { inputs: 1, candidates: copyCandidates },
  rows: { inputs: inputCountOf, candidates: rowsCandidates },
  add: { inputs: inputCountOf, candidates: rowsCandidates },
  matmul: { ...PRODUCT, candidates: matmulCandidates },
  mixedMatmul: { ...PRODUCT, candidates: matmulCandidates },
  quantizedMatmul: { ...PRODUCT, candidates: quantizedMatmulCandidates },
  conv: { ...PRODUCT, candidates: convCandidates },
  convTranspose: { ...PRODUCT, candidates: convCandidates },
  convWeightGrad: { ...PRODUCT, candidates: convCandidates },
  attention: ATTENTION,
  im2col: { inputs: 1, candidates: foldCandidates },
  col2im: { inputs: 1, candidates: foldCandidates },
  maxPool: { inputs: 1, candidates: poolCandidates },
  avgPool: { inputs: 1, candidates: poolCandidates },
  gather: { inputs: 2, candidates: gatherCandidates },
  topK: { inputs: 1, candidates: topKCandidates },
  repack: { inputs: 1, candidates: repackCandidates, panelBytes: panelBytesOf },
  quantize: { inputs: 1, candidates: quantizeCandidates },
  dequantize: { inputs: 2, candidates: dequantizeCandidates },
};

export function operationOf({ op }: Descriptor): CpuOperation {
  if (!Object.hasOwn(OPERATIONS, op)) throw invalidArgument('cpu', `there is no operation ${show(op)}`);
  return OPERATIONS[op] as CpuOperation;
}
