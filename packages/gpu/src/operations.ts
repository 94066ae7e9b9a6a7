// Every operation's kernels for a GPU.
import type { ConvDescriptor, FoldDescriptor } from '@warpweft/conv';
import { ROLES } from '@warpweft/conv/internal';
import type { MatmulDescriptor } from '@warpweft/gemm';
import type { AddDescriptor, CopyDescriptor, Descriptor } from '@warpweft/tensor/backend';
import { invalidArgument } from '@warpweft/tensor/internal';

import { depthwiseCandidate } from './conv/depthwise.js';
import { launchCol2im, launchIm2col } from './conv/fold.js';
import { convContraction } from './conv/implicit-gemm.js';
import { checkGatherable } from './conv/windows.js';
import { elementwiseChoices } from './elementwise.js';
import { matmulChoices } from './matmul.js';
import { contractionChoices } from './planning/candidates.js';
import { onlyChoice, type Choices } from './planning/choices.js';
import { GpuPlanner, type PlannerOptions } from './planning/planner.js';
import { checkSupported, type GpuTarget } from './planning/target.js';
import type { GpuDriver } from './running/driver.js';

/** Its `plan` is all that a GPU backend's own has to call. */
export function createGpuPlanner<Buffer>(driver: GpuDriver<Buffer>, options: PlannerOptions): GpuPlanner<Buffer> {
  return new GpuPlanner(driver, gpuChoices, options);
}

function gpuChoices(descriptor: Descriptor, target: GpuTarget): Choices {
  switch (descriptor.op) {
    case 'copy':
    case 'add':
      return elementwiseChoices(descriptor as CopyDescriptor | AddDescriptor, target);
    case 'matmul':
      return matmulChoices(descriptor as MatmulDescriptor, target);
    case 'conv':
    case 'convTranspose':
    case 'convWeightGrad':
      return convChoices(descriptor as ConvDescriptor, target);
    case 'im2col':
    case 'col2im':
      return foldChoices(descriptor as FoldDescriptor, target);
    default:
      throw invalidArgument(descriptor.op, `${target.backend} does not know this operation`);
  }
}

function convChoices(descriptor: ConvDescriptor, target: GpuTarget): Choices {
  const { op, request, addend, epilogue } = descriptor;
  const [first, second, out] = ROLES[op].map((role) => descriptor[role].dtype);
  checkSupported(op, first, target.convDTypes, target);
  if (op === 'convTranspose') checkGatherable(op, descriptor.axes);
  const { candidates, ranking } = contractionChoices(op, convContraction(descriptor), request, target);
  const depthwise = depthwiseCandidate(descriptor);
  const preferred = depthwise ? [depthwise] : [];
  return {
    dtypes: [first, second, addend?.dtype, epilogue.bias?.dtype, out],
    candidates: [...preferred, ...candidates],
    ranking: [...preferred, ...ranking],
  };
}

function foldChoices(descriptor: FoldDescriptor, target: GpuTarget): Choices {
  const { op, image } = descriptor;
  checkSupported(op, image.dtype, target.convDTypes, target);
  if (op === 'col2im') checkGatherable(op, descriptor.axes);
  const name = `${op}_${image.dtype}`;
  const dtypes = [image.dtype, undefined, undefined, undefined, image.dtype];
  return onlyChoice(name, dtypes, (isAligned) =>
    op === 'im2col' ? launchIm2col(name, descriptor, isAligned) : launchCol2im(name, descriptor),
  );
}
