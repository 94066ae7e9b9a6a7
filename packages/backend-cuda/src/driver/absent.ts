// What a bundler for the browser gets in place of native.ts, so that it pulls in no Node code.
import { unavailable } from '@warpweft/tensor/internal';

import type { CudaDriver } from './interface.js';

export function nativeDriver(): CudaDriver {
  throw unavailable('cuda', 'the NVIDIA driver can be used only from Node');
}
