// A convolution runs as a product, or with one channel in each group by a kernel of its own.
import type { ConvDescriptor } from '@warpweft/conv';

import type { Candidate } from '../planning/candidate.js';
import { checkSupported, type GpuTarget } from '../planning/target.js';
import { contractionCandidates } from '../product/candidates.js';
import { operandsOf } from '../product/contraction.js';
import { depthwiseCandidates } from './depthwise.js';
import { convContraction } from './implicit-gemm.js';
import { checkGatherable } from './windows.js';

export function convCandidates(descriptor: ConvDescriptor, target: GpuTarget): Candidate[] {
  const { op, image, request } = descriptor;
  checkSupported(op, (op === 'conv' ? image : descriptor.features).dtype, target.convDTypes, target);
  if (op === 'convTranspose') checkGatherable(op, descriptor.axes);
  const problem = convContraction(descriptor);
  return [
    ...depthwiseCandidates(descriptor, operandsOf(problem)),
    ...contractionCandidates(op, problem, request, target),
  ];
}
