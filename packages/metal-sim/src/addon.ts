// Loading the native half of the simulator, and its interface. native/binding.cpp is the other side.
import { addonPath, platform, requireAddon } from '@warpweft/addons';
import { WarpweftError } from '@warpweft/dtype';

export interface Binding {
  readonly name: string;
  /** All that the kernel may touch of the buffer. */
  readonly bytes: Uint8Array;
}

export interface Addon {
  /** Gives the kernel in a compiled library. */
  load(path: string): object;
  /** `bindings` are by buffer index. Throws at the kernel's first fault. */
  dispatch(kernel: object, grid: readonly number[], threads: number, bindings: readonly Binding[]): void;
}

export function loadAddon(): Addon {
  if (/^win32|musl$/.test(platform())) {
    const problem = `the simulator runs on macOS and on Linux with glibc, and this is ${platform()}`;
    throw new WarpweftError('BACKEND_UNAVAILABLE', `metal-sim: ${problem}`);
  }
  // The kernels' libraries call into it.
  return requireAddon('metal-sim', addonPath('metal_sim'), { isGlobal: true }) as Addon;
}
