// A GPU and its command queue, as the Metal backend drives them. Commands run only when somebody waits for them, so a
// host that touches a buffer too early sees the wrong bytes here, as it might on a Mac.
import { setImmediate } from 'node:timers/promises';

import { WarpweftError } from '@warpweft/dtype';

import { loadAddon, type Binding } from './addon.js';
import type { Compiler } from './compiler.js';
import { buffersOf, bytesOf, kernelFault, MAX_THREADGROUP_BYTES, readSignature, type Signature } from './signature.js';

export interface KernelSource {
  readonly source: string;
  readonly functionName: string;
  readonly threads: number;
}

interface Pipeline {
  readonly kernel: object;
  readonly signature: Signature;
  readonly threads: number;
}

interface CommandBuffer {
  /** Those that have yet to run. */
  commands: (() => void)[];
  failure?: Error;
}

const MAX_BUFFER_BYTES = 2 ** 30;
/** About that of a Mac with 8 GB. */
const WORKING_SET_BYTES = 5 * 2 ** 30;
const MAX_ARGUMENT_BYTES = 4096;
/** A queue of Metal's holds this many command buffers, and then makes the host wait. */
const MAX_COMMAND_BUFFERS = 64;

export class SimulatedSession {
  readonly gpu: {
    readonly name: string;
    readonly simulated: true;
    readonly simdgroupMatrices: boolean;
    readonly maxBufferBytes: number;
    readonly workingSetBytes: number;
    readonly maxThreadgroupBytes: number;
  };
  readonly #addon = loadAddon();
  readonly #compiler: Compiler;
  readonly #buffers = new Map<number, Uint8Array>();
  readonly #pipelines = new Map<number, Pipeline>();
  /** Oldest first. */
  readonly #committed = new Map<number, CommandBuffer>();
  #commands: (() => void)[] = [];
  #lastHandle = 0;

  /** @internal */
  constructor(compiler: Compiler, simdgroupMatrices: boolean) {
    const limits = {
      maxBufferBytes: MAX_BUFFER_BYTES,
      workingSetBytes: WORKING_SET_BYTES,
      maxThreadgroupBytes: MAX_THREADGROUP_BYTES,
    };
    this.gpu = { name: 'metal-sim', simulated: true, simdgroupMatrices, ...limits };
    this.#compiler = compiler;
  }

  newBuffer(byteLength: number): number {
    demand(byteLength > 0 && byteLength <= MAX_BUFFER_BYTES, `a buffer cannot have ${byteLength} bytes`);
    return this.#add(this.#buffers, new Uint8Array(byteLength));
  }

  releaseBuffer(buffer: number): void {
    demand(this.#buffers.delete(buffer), `there is no buffer ${buffer}`);
  }

  write(buffer: number, byteOffset: number, bytes: Uint8Array): void {
    this.#range(buffer, byteOffset, bytes.length).set(bytes);
  }

  read(buffer: number, byteOffset: number, into: Uint8Array): void {
    into.set(this.#range(buffer, byteOffset, into.length));
  }

  compile(kernel: KernelSource): number {
    const signature = this.#signatureOf(kernel);
    return this.#load(this.#compiler.compileSync(kernel.source, signature), signature, kernel.threads);
  }

  async compileAsync(kernel: KernelSource): Promise<number> {
    const signature = this.#signatureOf(kernel);
    return this.#load(await this.#compiler.compile(kernel.source, signature), signature, kernel.threads);
  }

  releasePipeline(pipeline: number): void {
    this.#pipelines.delete(pipeline);
  }

  dispatch(pipeline: number, grid: readonly number[], ranges: readonly number[], packedArguments: Uint8Array): void {
    const { kernel, signature, threads } = find(this.#pipelines, pipeline, 'pipeline');
    const size = [...grid];
    demand(size.length === 3 && size.every((count) => count > 0), `a grid cannot be ${size.join(' × ')}`);
    demand(packedArguments.length <= MAX_ARGUMENT_BYTES, `arguments cannot take ${packedArguments.length} bytes`);
    const bindings = this.#bind(signature, ranges, packedArguments);
    this.#commands.push(() => {
      try {
        this.#addon.dispatch(kernel, size, threads, bindings);
      } catch (cause) {
        throw kernelFault(signature.name, (cause as Error).message, cause);
      }
    });
  }

  copy(source: number, sourceOffset: number, target: number, targetOffset: number, byteLength: number): void {
    const [from, to] = [this.#words(source, sourceOffset, byteLength), this.#words(target, targetOffset, byteLength)];
    this.#commands.push(() => to.set(from));
  }

  clear(buffer: number, byteLength: number): void {
    const bytes = this.#words(buffer, 0, byteLength);
    this.#commands.push(() => bytes.fill(0));
  }

  commit(): number {
    const waiting = [...this.#committed.keys()].filter((handle) => !this.hasEnded(handle));
    if (waiting.length >= MAX_COMMAND_BUFFERS) this.wait(waiting[0]);
    return this.#add(this.#committed, { commands: this.#commands.splice(0) });
  }

  hasEnded(commandBuffer: number): boolean {
    return find(this.#committed, commandBuffer, 'command buffer').commands.length === 0;
  }

  /** A fault ends its command buffer, and the next one runs. */
  wait(commandBuffer: number): void {
    for (const [handle, committed] of this.#committed) {
      if (handle > commandBuffer) return;
      try {
        for (const command of committed.commands.splice(0)) command();
      } catch (error) {
        committed.failure = error as Error;
      }
    }
  }

  async waitAsync(commandBuffer: number): Promise<void> {
    await setImmediate();
    this.wait(commandBuffer);
  }

  retire(commandBuffer: number): void {
    demand(this.hasEnded(commandBuffer), `command buffer ${commandBuffer} has not ended`);
    const { failure } = find(this.#committed, commandBuffer, 'command buffer');
    this.#committed.delete(commandBuffer);
    if (failure) throw failure;
  }

  close(): void {
    for (const objects of [this.#buffers, this.#pipelines, this.#committed]) objects.clear();
    this.#commands = [];
  }

  #add<Item>(items: Map<number, Item>, item: Item): number {
    items.set(++this.#lastHandle, item);
    return this.#lastHandle;
  }

  #signatureOf({ source, functionName, threads }: KernelSource): Signature {
    if (!this.gpu.simdgroupMatrices && /\bsimdgroup_float8x8\b/.test(source)) {
      throw kernelFault(functionName, 'this GPU has no simdgroup matrices');
    }
    return readSignature(source, functionName, threads);
  }

  #load(library: string, signature: Signature, threads: number): number {
    try {
      return this.#add(this.#pipelines, { kernel: this.#addon.load(library), signature, threads });
    } catch (cause) {
      throw kernelFault(signature.name, `${(cause as Error).message}; if the file is damaged, delete it`, cause);
    }
  }

  #bind(signature: Signature, ranges: readonly number[], packedArguments: Uint8Array): Binding[] {
    const operands = Array.from({ length: ranges.length / 3 }, (_, index) =>
      this.#range(ranges[3 * index], ranges[3 * index + 1], ranges[3 * index + 2]),
    );
    const bindings = [...operands, packedArguments.slice()].map((bytes) => ({ name: 'an unused buffer', bytes }));
    for (const { name, index, type } of buffersOf(signature)) {
      if (index >= bindings.length) throw kernelFault(signature.name, `nothing is bound to ${name}, buffer ${index}`);
      const { byteOffset } = bindings[index].bytes;
      demand(byteOffset % (bytesOf(type) ?? 1) === 0, `${name} cannot start at byte ${byteOffset} of its buffer`);
      bindings[index].name = name;
    }
    return bindings;
  }

  #range(buffer: number, byteOffset: number, byteLength: number): Uint8Array {
    const bytes = find(this.#buffers, buffer, 'buffer');
    const fits = byteOffset >= 0 && byteOffset < bytes.length && byteOffset + byteLength <= bytes.length;
    demand(fits, `${byteLength} bytes from byte ${byteOffset} do not fit a buffer of ${bytes.length}`);
    return bytes.subarray(byteOffset, byteOffset + byteLength);
  }

  #words(buffer: number, byteOffset: number, byteLength: number): Uint8Array {
    const isWhole = byteLength > 0 && byteLength % 4 === 0 && byteOffset % 4 === 0;
    demand(isWhole, `a blit takes multiples of 4, not ${byteLength} bytes from byte ${byteOffset}`);
    return this.#range(buffer, byteOffset, byteLength);
  }
}

/** What Metal's validation layer would insist on. */
function demand(holds: boolean, problem: string): asserts holds {
  if (!holds) throw new WarpweftError('INVALID_ARGUMENT', `metal-sim: ${problem}`);
}

function find<Item>(items: ReadonlyMap<number, Item>, handle: number, kind: string): Item {
  const item = items.get(handle);
  demand(item !== undefined, `there is no ${kind} ${handle}`);
  return item;
}
