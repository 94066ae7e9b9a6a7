// From a kernel to the text that the driver compiles.
import { sharedLayoutOf, type KernelDefinition } from '@warpweft/kernel-ir';
import { optimize, type PassName } from '@warpweft/ptx-opt';

import { entryOf, printPtx } from '../ptx/print.js';
import type { CudaTarget } from './target.js';

/** The other passes triple the cost, and find next to nothing in generated kernels: see docs/ptx-passes.md. */
const PASSES: readonly PassName[] = ['validate'];

interface CompiledKernel {
  readonly ptx: string;
  readonly entry: string;
  /** All of the kernel's shared memory. */
  readonly dynamicSharedBytes: number;
}

export function compileKernel(
  definition: KernelDefinition,
  { architecture }: CudaTarget,
  { passes }: { readonly passes: boolean },
): CompiledKernel {
  const printed = printPtx(definition, architecture);
  return {
    ptx: passes ? optimize(printed, { passes: PASSES }).ptx : printed,
    entry: entryOf(definition),
    dynamicSharedBytes: sharedLayoutOf(definition).bytes,
  };
}
