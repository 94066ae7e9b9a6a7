// One kernel on one device: printed when its source is first needed, and compiled by the driver when it first runs.
import { Compilation, type BufferRange, type GpuKernel } from '@warpweft/gpu';
import { bytesOf, type Grid, type KernelDefinition } from '@warpweft/kernel-ir';
import { roundUp } from '@warpweft/tensor/internal';

import type { Allocation, Allocator } from './allocator.js';
import type { CudaContext, KernelImage, LoadedKernel } from '../driver/interface.js';

export type PrintKernel = (definition: KernelDefinition) => Pick<KernelImage, 'ptx' | 'entry' | 'dynamicSharedBytes'>;

const POINTER_BYTES = 8;

export class CudaKernel implements GpuKernel<Allocation> {
  readonly #allocator: Allocator;
  readonly #print: () => KernelImage;
  /** A pointer for each buffer, and then the launch's packed arguments. */
  readonly #parameters: Uint8Array;
  readonly #pointers: BigUint64Array;
  readonly #compilation: Compilation<LoadedKernel>;
  #printed: KernelImage | undefined;

  constructor(context: CudaContext, allocator: Allocator, definition: KernelDefinition, print: PrintKernel) {
    const layout = parameterLayoutOf(definition);
    this.#allocator = allocator;
    this.#print = () => ({ ...print(definition), ...layout, threads: definition.threads });
    this.#parameters = new Uint8Array(layout.parameterBytes);
    this.#pointers = new BigUint64Array(this.#parameters.buffer, 0, definition.buffers.length);
    this.#compilation = new Compilation({
      compile: () => context.loadSync(this.#image),
      compileInBackground: () => context.load(this.#image),
      release: (kernel) => kernel.unload?.(),
    });
  }

  get source(): string {
    return this.#image.ptx;
  }

  get #image(): KernelImage {
    return (this.#printed ??= this.#print());
  }

  ready(): Promise<void> {
    return this.#compilation.ready();
  }

  launch(grid: Grid, buffers: readonly BufferRange<Allocation>[], packedArguments: Uint8Array): void {
    buffers.forEach(({ buffer, byteOffset }, position) => {
      this.#pointers[position] = buffer.address + BigInt(byteOffset);
    });
    this.#parameters.set(packedArguments, this.#pointers.byteLength);
    this.#allocator.withRoom(() => this.#compilation.now().launch(grid, this.#parameters));
  }

  release(): void {
    this.#compilation.release();
  }
}

function parameterLayoutOf({
  buffers,
  parameters,
}: KernelDefinition): Pick<KernelImage, 'parameterOffsets' | 'parameterBytes'> {
  const argumentsStart = buffers.length * POINTER_BYTES;
  const argumentBytes = Math.max(0, ...parameters.map(({ byteOffset, type }) => byteOffset + bytesOf(type)));
  return {
    parameterOffsets: [
      ...buffers.map((_, position) => position * POINTER_BYTES),
      ...parameters.map(({ byteOffset }) => argumentsStart + byteOffset),
    ],
    parameterBytes: argumentsStart + roundUp(argumentBytes, POINTER_BYTES),
  };
}
