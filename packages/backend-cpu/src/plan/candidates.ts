import type { ConvDescriptor, FoldDescriptor } from '@warpweft/conv';
import { show } from '@warpweft/dtype/internal';
import type { MatmulDescriptor } from '@warpweft/gemm';
import type { AddDescriptor, CopyDescriptor, Descriptor } from '@warpweft/tensor/backend';
import { invalidArgument } from '@warpweft/tensor/internal';

import type { Machine } from '../engine.js';
import { convCandidates } from './conv/candidates.js';
import { foldCandidate } from './conv/fold.js';
import { addCandidate, copyCandidate } from './elementwise.js';
import { matmulCandidates } from './matmul.js';
import type { Candidate } from './plan.js';

type Known = CopyDescriptor | AddDescriptor | MatmulDescriptor | ConvDescriptor | FoldDescriptor;

/** The ways to run a problem that honour its accumulation and tile, from the likely fastest to the plainest. */
export function candidatesFor(descriptor: Descriptor, machine: Machine): Candidate[] {
  const known = descriptor as Known;
  switch (known.op) {
    case 'copy':
      return [copyCandidate(known, machine)];
    case 'add':
      return [addCandidate(known, machine)];
    case 'matmul':
      return matmulCandidates(known, machine);
    case 'conv':
    case 'convTranspose':
    case 'convWeightGrad':
      return convCandidates(known, machine);
    case 'im2col':
    case 'col2im':
      return [foldCandidate(known, machine)];
    default:
      throw invalidArgument('cpu', `there is no operation ${show(descriptor.op)}`);
  }
}
