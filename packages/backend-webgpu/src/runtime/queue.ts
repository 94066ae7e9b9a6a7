// Work waits here, and goes to the GPU in one submit: when the current task yields, when a result is wanted, or when
// enough has gathered to keep the GPU busy. The arguments of all its dispatches travel in one uniform buffer.
import { allocateHost } from '@warpweft/dtype/internal';
import { Batch, SHARE_PER_SUBMIT } from '@warpweft/gpu';
import type { Grid } from '@warpweft/kernel-ir';
import { roundUp } from '@warpweft/tensor/internal';

import type { ErrorWatch } from './errors.js';
import { BufferUsage, COMPUTE_STAGE } from './flags.js';

const MAX_COMMANDS = 64;
const POLL_MILLISECONDS = 2;
/** More than any kernel has: five operands of eight axes take less than half. */
const MAX_ARGUMENT_BYTES = 2048;

interface Dispatch {
  readonly pipeline: GPUComputePipeline;
  readonly layout: GPUBindGroupLayout;
  readonly bindings: readonly Required<GPUBufferBinding>[];
  readonly grid: Grid;
}

type Command = (Dispatch & { readonly argumentsAt: number }) | ((encoder: GPUCommandEncoder) => void);

export class Queue {
  /** Of group 1, in every pipeline. */
  readonly argumentsLayout: GPUBindGroupLayout;
  /** The submit that the next command will be part of. */
  batch = new Batch();
  readonly #device: GPUDevice;
  readonly #errors: ErrorWatch;
  readonly #arguments = new Uint8Array(MAX_COMMANDS * MAX_ARGUMENT_BYTES);
  readonly #argumentsBuffer: GPUBuffer;
  readonly #argumentsGroup: GPUBindGroup;
  readonly #argumentsAlignment: number;
  #argumentsEnd = 0;
  #commands: Command[] = [];
  #share = 0;
  #isFlushDue = false;
  /** The buffers that the waiting commands use, and whether each is to be destroyed after them. */
  readonly #inUse = new Map<GPUBuffer, boolean>();

  constructor(device: GPUDevice, errors: ErrorWatch) {
    this.#device = device;
    this.#errors = errors;
    this.#argumentsAlignment = device.limits.minUniformBufferOffsetAlignment;
    this.#argumentsBuffer = device.createBuffer({
      size: this.#arguments.length,
      usage: BufferUsage.UNIFORM | BufferUsage.COPY_DST,
    });
    this.argumentsLayout = device.createBindGroupLayout({
      entries: [{ binding: 0, visibility: COMPUTE_STAGE, buffer: { type: 'uniform', hasDynamicOffset: true } }],
    });
    const resource = { buffer: this.#argumentsBuffer, size: MAX_ARGUMENT_BYTES };
    this.#argumentsGroup = device.createBindGroup({
      layout: this.argumentsLayout,
      entries: [{ binding: 0, resource }],
    });
  }

  /** The kernel's arguments are the parts, one after another. */
  dispatch(dispatch: Dispatch, parts: readonly Uint8Array[], share: number): void {
    this.#share += share;
    const argumentsAt = roundUp(this.#argumentsEnd, this.#argumentsAlignment);
    this.#argumentsEnd = argumentsAt;
    for (const part of parts) {
      this.#arguments.set(part, this.#argumentsEnd);
      this.#argumentsEnd += part.length;
    }
    this.#add(
      { ...dispatch, argumentsAt },
      dispatch.bindings.map(({ buffer }) => buffer),
    );
  }

  clear(buffer: GPUBuffer): void {
    this.#add((encoder) => encoder.clearBuffer(buffer), [buffer]);
  }

  copy(source: GPUBuffer, byteOffset: number, target: GPUBuffer, byteLength: number): void {
    this.#add((encoder) => encoder.copyBufferToBuffer(source, byteOffset, target, 0, byteLength), [source, target]);
  }

  /** A write goes ahead of all that is not submitted, so whatever uses its buffer is submitted first. */
  write(buffer: GPUBuffer, byteOffset: number, bytes: Uint8Array): void {
    if (this.#inUse.has(buffer)) this.flush();
    const source = isPlainMemory(bytes) ? bytes : allocateHost('write', bytes.length, () => new Uint8Array(bytes));
    const write = (): void => this.#device.queue.writeBuffer(buffer, byteOffset, source);
    this.#errors.watch('writing to a buffer', ['validation'], write);
  }

  destroy(buffer: GPUBuffer): void {
    if (this.#inUse.has(buffer)) this.#inUse.set(buffer, true);
    else buffer.destroy();
  }

  flush(): void {
    if (this.#commands.length === 0) return;
    const [commands, argumentBytes, batch] = [this.#commands, this.#argumentsEnd, this.batch];
    [this.#commands, this.#argumentsEnd, this.#share, this.batch] = [[], 0, 0, new Batch()];
    this.#errors.watchQueued(
      'running queued work',
      ['validation', 'out-of-memory'],
      () => this.#submit(commands, argumentBytes),
      batch,
    );
    for (const [buffer, isDoomed] of this.#inUse) if (isDoomed) buffer.destroy();
    this.#inUse.clear();
  }

  /** Firefox notices that work has ended only at a submit, or on a timer of 100 ms (Mozilla bug 1870699). */
  async polledUntil(end: Promise<unknown>): Promise<void> {
    const timer = setInterval(() => this.#device.queue.submit([]), POLL_MILLISECONDS);
    try {
      await end;
    } finally {
      clearInterval(timer);
    }
  }

  close(): void {
    this.flush();
    this.#argumentsBuffer.destroy();
  }

  #add(command: Command, buffers: readonly GPUBuffer[]): void {
    for (const buffer of buffers) this.#inUse.set(buffer, false);
    if (this.#commands.push(command) === MAX_COMMANDS || this.#share >= SHARE_PER_SUBMIT) return this.flush();
    if (this.#isFlushDue) return;
    this.#isFlushDue = true;
    queueMicrotask(() => {
      this.#isFlushDue = false;
      this.flush();
    });
  }

  #submit(commands: readonly Command[], argumentBytes: number): void {
    const device = this.#device;
    const encoder = device.createCommandEncoder();
    let pass: GPUComputePassEncoder | undefined;
    for (const command of commands) {
      if (typeof command === 'function') {
        pass?.end();
        pass = undefined;
        command(encoder);
        continue;
      }
      const entries = command.bindings.map((resource, binding) => ({ binding, resource }));
      pass ??= encoder.beginComputePass();
      pass.setPipeline(command.pipeline);
      pass.setBindGroup(0, device.createBindGroup({ layout: command.layout, entries }));
      pass.setBindGroup(1, this.#argumentsGroup, [command.argumentsAt]);
      pass.dispatchWorkgroups(...command.grid);
    }
    pass?.end();
    if (argumentBytes > 0) device.queue.writeBuffer(this.#argumentsBuffer, 0, this.#arguments, 0, argumentBytes);
    device.queue.submit([encoder.finish()]);
  }
}

/** Browsers refuse to write from memory that can be resized, and Dawn for Node crashes on memory that is shared. */
function isPlainMemory(bytes: Uint8Array): bytes is Uint8Array<ArrayBuffer> {
  return bytes.buffer instanceof ArrayBuffer && !(bytes.buffer as { resizable?: boolean }).resizable;
}
