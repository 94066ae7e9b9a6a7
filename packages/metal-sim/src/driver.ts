// The simulator, as a driver for the Metal backend.
import { resolve } from 'node:path';

import { show } from '@warpweft/dtype/internal';
import { checkFlag, checkOptions, invalidArgument } from '@warpweft/tensor/internal';

import { Compiler, defaultCacheDirectory } from './compiler.js';
import { SimulatedSession } from './session.js';

export interface SimulatedDriverOptions {
  /** `false` simulates a GPU without them, such as that of an Intel Mac. */
  readonly simdgroupMatrices?: boolean;
  /** Where compiled kernels are kept; by default `warpweft/metal-sim` in the user's cache directory. */
  readonly cacheDirectory?: string;
}

export interface SimulatedDriver {
  open(): SimulatedSession;
}

/** For `metal({ driver: simulatedDriver() })`. It needs a C++ compiler: `c++`, or the one that CXX names. */
export function simulatedDriver(options?: SimulatedDriverOptions): SimulatedDriver {
  const given = checkOptions('simulatedDriver', options, ['simdgroupMatrices', 'cacheDirectory']);
  const { simdgroupMatrices = true, cacheDirectory = defaultCacheDirectory() } = given;
  const hasMatrices = checkFlag('simulatedDriver', 'simdgroupMatrices', simdgroupMatrices);
  if (typeof cacheDirectory !== 'string' || cacheDirectory === '') {
    throw invalidArgument('simulatedDriver', `cacheDirectory must be a path, got ${show(cacheDirectory)}`);
  }
  return { open: () => new SimulatedSession(new Compiler(resolve(cacheDirectory)), hasMatrices) };
}
