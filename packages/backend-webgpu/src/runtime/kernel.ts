// One kernel on one device: its pipelines, and how a launch's operands become bindings.
import { WarpweftError } from '@warpweft/dtype';
import { Batch, Compilation, type BufferRange, type Effort, type GpuKernel } from '@warpweft/gpu';
import { bytesOf, type Grid, type KernelDefinition } from '@warpweft/kernel-ir';

import { headerBytesOf, printShader, type Shader } from '../wgsl/print.js';
import type { Aliases } from '../wgsl/storage.js';
import type { Allocation } from './allocator.js';
import { failed, type ErrorWatch } from './errors.js';
import { COMPUTE_STAGE } from './flags.js';
import type { Queue } from './queue.js';

export interface KernelContext {
  readonly device: GPUDevice;
  readonly errors: ErrorWatch;
  readonly queue: Queue;
  readonly maxBindingBytes: number;
  /** Bound in place of an empty operand, since a binding cannot be empty. */
  readonly placeholder: Allocation;
  /** Whether `unpack2x16float` keeps subnormals, infinities and NaN, which WGSL does not promise. */
  unpacksHalves: boolean;
}

interface Compiled {
  readonly pipeline: GPUComputePipeline;
  readonly layout: GPUBindGroupLayout;
}

/** The kernel for one way in which inputs share a result's GPUBuffer. Nearly always none does. */
interface Variant extends Shader {
  readonly compilation: Compilation<Compiled>;
}

export class WebGpuKernel implements GpuKernel<Allocation> {
  readonly #context: KernelContext;
  readonly #kernel: KernelDefinition;
  /** The positions of the writable buffers. */
  readonly #results: readonly number[];
  readonly #header: Uint32Array;
  readonly #variants = new Map<string, Variant>();

  constructor(context: KernelContext, kernel: KernelDefinition) {
    this.#context = context;
    this.#kernel = kernel;
    this.#results = kernel.buffers.flatMap(({ writable }, position) => (writable ? position : []));
    this.#header = new Uint32Array(headerBytesOf(kernel) / 4);
  }

  get source(): string {
    return this.#variantFor().source;
  }

  ready(): Promise<void> {
    return this.#variantFor().compilation.ready();
  }

  launch(grid: Grid, ranges: readonly BufferRange<Allocation>[], packedArguments: Uint8Array, effort: Effort): void {
    const { errors, queue } = this.#context;
    errors.checkNotLost(this.#kernel.name);
    const aliases = ranges.map(({ buffer: { buffer, creation, lastWrite } }, position) => {
      if (creation?.failure) throw creation.failure; // it would take the whole submit with it
      if (!this.#results.includes(position) || effort.continues) queue.batch.readsFrom(lastWrite);
      return this.#results.find((result) => ranges[result].buffer.buffer === buffer) ?? position;
    });
    const variant = this.#variantFor(aliases);
    const bindings = variant.bindings.map(({ buffers }) => this.#bind(buffers, ranges));
    const { pipeline, layout } = variant.compilation.now();
    for (const result of this.#results) ranges[result].buffer.lastWrite = queue.batch;
    queue.dispatch(
      { pipeline, layout, bindings, grid },
      [new Uint8Array(this.#header.buffer), packedArguments],
      effort.share,
    );
  }

  release(): void {
    this.#variants.clear(); // a pipeline has no destroy()
  }

  /** The binding that covers the given buffers. Notes in the header where in it each starts. */
  #bind(positions: readonly number[], ranges: readonly BufferRange<Allocation>[]): Required<GPUBufferBinding> {
    const { maxBindingBytes, placeholder } = this.#context;
    const used = positions.map((position) => ranges[position]).filter(({ byteLength }) => byteLength > 0);
    const { buffer, capacity } = used.at(0)?.buffer ?? placeholder;
    const offset = capacity <= maxBindingBytes ? 0 : this.#windowStart(used);
    for (const position of positions) {
      this.#header[position] = (ranges[position].byteOffset - offset) / bytesOf(this.#kernel.buffers[position].element);
    }
    return { buffer, offset, size: Math.min(capacity - offset, maxBindingBytes) };
  }

  /** The application's buffer may be larger than a binding. Then only a window on it is bound. */
  #windowStart(ranges: readonly BufferRange<Allocation>[]): number {
    const { device, maxBindingBytes } = this.#context;
    const alignment = device.limits.minStorageBufferOffsetAlignment;
    const start = Math.floor(Math.min(...ranges.map(({ byteOffset }) => byteOffset)) / alignment) * alignment;
    const end = Math.max(...ranges.map(({ byteOffset, byteLength }) => byteOffset + byteLength));
    if (end - start <= maxBindingBytes) return start;
    const problem = `operands in one GPUBuffer span ${end - start} bytes, and a binding on this device can have ${maxBindingBytes}`;
    throw new WarpweftError('LIMIT_EXCEEDED', `${this.#kernel.name}: ${problem}; write the result to another buffer`);
  }

  #variantFor(aliases: Aliases = [...this.#kernel.buffers.keys()]): Variant {
    const known = this.#variants.get(aliases.join());
    if (known) return known;
    const shader = printShader(this.#kernel, aliases, this.#context.unpacksHalves);
    const compilation = new Compilation({
      compile: () => this.#compileNow(shader),
      compileInBackground: () => this.#compileInBackground(shader),
    });
    const variant = { ...shader, compilation };
    this.#variants.set(aliases.join(), variant);
    return variant;
  }

  #compileNow(shader: Shader): Compiled {
    const { device, errors } = this.#context;
    return errors.watch(`compiling ${this.#kernel.name}`, ['validation', 'internal'], () => {
      const { descriptor, layout } = this.#describe(shader);
      return { pipeline: device.createComputePipeline(descriptor), layout };
    });
  }

  async #compileInBackground(shader: Shader): Promise<Compiled> {
    const { device, errors } = this.#context;
    const doing = `compiling ${this.#kernel.name}`;
    const describing = new Batch();
    const { descriptor, layout } = errors.watch(doing, ['validation'], () => this.#describe(shader), describing);
    try {
      return { pipeline: await device.createComputePipelineAsync(descriptor), layout };
    } catch (cause) {
      throw describing.failure ?? failed(doing, 'internal', cause);
    } finally {
      errors.checkNotLost('ready');
    }
  }

  #describe({ source, bindings }: Shader): { descriptor: GPUComputePipelineDescriptor; layout: GPUBindGroupLayout } {
    const { device, queue } = this.#context;
    const label = this.#kernel.name;
    const layout = device.createBindGroupLayout({
      entries: bindings.map(({ writable }, binding): GPUBindGroupLayoutEntry => {
        return { binding, visibility: COMPUTE_STAGE, buffer: { type: writable ? 'storage' : 'read-only-storage' } };
      }),
    });
    const pipelineLayout = device.createPipelineLayout({ bindGroupLayouts: [layout, queue.argumentsLayout] });
    const module = device.createShaderModule({ label, code: source });
    return { descriptor: { label, layout: pipelineLayout, compute: { module } }, layout };
  }
}
