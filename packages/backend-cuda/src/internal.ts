// For our other packages. It may change between releases.
import type { CudaDriver } from './driver/interface.js';

/** In Node all the entry points are one file, and a program that opens no GPU should not load the driver with it. */
export async function loadNativeDriver(): Promise<CudaDriver> {
  return (await import('#native')).nativeDriver();
}
