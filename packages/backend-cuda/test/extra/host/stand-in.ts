// Builds the stand-in driver library against NVIDIA's cuda.h, and gives it the simulator as its GPU.
import { execFileSync } from 'node:child_process';
import { createRequire } from 'node:module';
import { dirname } from 'node:path';
import { fileURLToPath } from 'node:url';

import { GlobalMemory, LoadedModule } from '@warpweft/ptx-sim/internal';
import { buildNative } from '@warpweft/tooling/native';
import { findInstalledTool, findProgram } from '@warpweft/tooling/testing';

export interface StandIn {
  readonly path: string;
  /** `version` is what cuDriverGetVersion gives. */
  reset(gpu: SimulatedGpu, version: number): void;
  /** Makes a call fail once, after `skipped` that succeed. After a sticky failure, all work in the context fails. */
  inject(call: string, result: number, skipped: number, isSticky: boolean): void;
  /** While the GPU is held, no work completes. */
  hold(isHeld: boolean): void;
  takeCalls(): string[];
  takeViolations(): string[];
  /** By kind, the resources that exist. */
  live(): Record<string, number>;
}

const path = (relative: string) => fileURLToPath(new URL(relative, import.meta.url));

function findHeader(): string | undefined {
  const nvcc = findProgram('nvcc') ?? findInstalledTool('cuda/bin/nvcc');
  const dependencies = nvcc && execFileSync(nvcc, ['-M', '-x', 'c++', path('stand-in/abi.cpp')], { encoding: 'utf8' });
  return dependencies?.match(/\S+\/cuda\.h\b/)?.[0];
}

export const cudaHeader = process.platform === 'linux' ? findHeader() : undefined;

/** An older driver lacks cuEventElapsedTime_v2. */
export async function buildStandIn(age: 'current' | 'older'): Promise<StandIn> {
  const output = path(`../../../build/stand-in/${age}.node`);
  const flags = ['-O0', '-isystem', dirname(cudaHeader!)];
  await buildNative({
    kind: 'addon',
    sources: [
      { file: path('stand-in/abi.cpp'), flags },
      { file: path('stand-in/driver.cpp'), flags: [...flags, ...(age === 'older' ? ['-DOLDER_DRIVER'] : [])] },
      { file: path('stand-in/control.cpp'), flags: ['-O0'] },
    ],
    // Once loaded, it is what dlopen finds under the driver's name.
    linkFlags: age === 'current' ? ['-Wl,-soname,libcuda.so.1'] : [],
    output,
    buildDirectory: dirname(output),
  });
  return { ...createRequire(import.meta.url)(output), path: output };
}

/** What stand-in/control.cpp calls. */
export class SimulatedGpu {
  readonly #memory = new GlobalMemory();
  readonly #modules = new Map<string, LoadedModule>();
  /** The dynamic shared memory of each launch. */
  readonly sharedBytes: number[] = [];

  allocate(count: number) {
    return this.#memory.map(new Uint8Array(count).fill(0xff), 'an allocation');
  }

  read(address: bigint, count: number) {
    const bytes = this.#memory.bytesAt(address, count);
    if (!bytes) throw new Error('the copy leaves its allocation');
    return bytes;
  }

  write(address: bigint, bytes: Uint8Array) {
    this.read(address, bytes.length).set(bytes);
  }

  parameterSizes(ptx: string, entry: string) {
    const { parameters } = this.#moduleOf(ptx).info(entry);
    return parameters.map(({ bytes }) => bytes);
  }

  launch(ptx: string, entry: string, dimensions: number[], values: Uint8Array[]) {
    const module = this.#moduleOf(ptx);
    const packed = new Uint8Array(4096);
    module.info(entry).parameters.forEach(({ offset }, position) => packed.set(values[position], offset));
    const [grid, block, sharedBytes] = [dimensions.slice(0, 3), dimensions.slice(3, 6), dimensions[6]];
    this.sharedBytes.push(sharedBytes);
    module.launchPacked({ entry, grid, block, sharedBytes, detectRaces: false }, packed);
  }

  #moduleOf(ptx: string) {
    if (!this.#modules.has(ptx)) this.#modules.set(ptx, new LoadedModule(ptx, this.#memory));
    return this.#modules.get(ptx)!;
  }
}
