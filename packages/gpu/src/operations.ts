// Every operation that GPUs run, with the function that gives its candidates, the likeliest to be fastest first.
// One of them always needs no workspace.
import type { Descriptor } from '@warpweft/tensor/backend';
import { invalidArgument } from '@warpweft/tensor/internal';

import { attentionCandidates } from './attention/candidates.js';
import { convCandidates } from './conv/candidates.js';
import { foldCandidates } from './conv/fold.js';
import { poolCandidates } from './conv/pool.js';
import { gatherCandidates } from './indexing/gather.js';
import { topKCandidates } from './indexing/top-k.js';
import { linearCandidates, matmulCandidates } from './matmul.js';
import type { Candidate } from './planning/candidate.js';
import type { GpuTarget } from './planning/target.js';
import { dequantizeCandidates } from './quantized/dequantize.js';
import { quantizeCandidates } from './quantized/quantize.js';
import { repackCandidates } from './quantized/repack.js';
import { copyCandidates, rowsCandidates } from './rows/candidates.js';

const OPERATIONS: Readonly<Record<string, (descriptor: never, target: GpuTarget) => Candidate[]>> = {
  copy: copyCandidates,
  add: rowsCandidates,
  rows: rowsCandidates,
  matmul: matmulCandidates,
  mixedMatmul: linearCandidates,
  quantizedMatmul: linearCandidates,
  repack: repackCandidates,
  quantize: quantizeCandidates,
  dequantize: dequantizeCandidates,
  conv: convCandidates,
  convTranspose: convCandidates,
  convWeightGrad: convCandidates,
  im2col: foldCandidates,
  col2im: foldCandidates,
  maxPool: poolCandidates,
  avgPool: poolCandidates,
  gather: gatherCandidates,
  topK: topKCandidates,
  attention: attentionCandidates,
};

export function candidatesOf(descriptor: Descriptor, target: GpuTarget): Candidate[] {
  const { op } = descriptor;
  if (Object.hasOwn(OPERATIONS, op)) return OPERATIONS[op](descriptor as never, target);
  throw invalidArgument(op, `${target.backend} does not know this operation`);
}
