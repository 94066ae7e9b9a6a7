// A stand-in for the addon that has its jobs run by runner.cpp, which describes the messages. It has one session.
import type { Isa } from '../../../dist/engine.js';
import { USUAL_OPERANDS, type Addon, type EngineDescription, type Session } from '../../../dist/native/addon.js';
import { bytesOf, Channel } from './channel.js';

const COMMANDS = ['isas', 'open', 'load', 'run', 'abandon'] as const;

export interface PipeOptions {
  /** Whether runs go through the core's queue. They are waited for all the same. */
  isQueued?: boolean;
  /** Keeps the kernels of these instruction sets from the planner, as on a processor without them. */
  hides?: RegExp;
}

function refusal(code: string, message: string) {
  return Object.assign(new Error(message), { code });
}

function noQueue(): never {
  throw refusal('INVALID_ARGUMENT', 'the engine has no queue');
}

export class PipeAddon implements Addon {
  readonly isas: Isa[];
  /** Makes the next run end the queue while it is busy. Nothing runs after that. */
  abandons = false;
  readonly #channel: Channel;
  readonly #options: PipeOptions;
  /** By slot: the length's place among the scalars, and then the bytes of each operand and their growth. */
  readonly #needs = new Map<number, number[]>();

  constructor(command: string[], options: PipeOptions = {}) {
    this.#channel = new Channel(command);
    this.#options = options;
    this.#request('isas', []);
    this.isas = this.#channel.receive().toString().trim().split(' ') as Isa[];
  }

  prepareMemory() {
    return 0;
  }

  open(isa: Isa, threads: number): Session {
    const { isQueued = false, hides } = this.#options;
    this.#request('open', [threads, Number(isQueued)], [Buffer.from(isa)]);
    const description: EngineDescription = JSON.parse(this.#channel.receive().toString());
    const kernels = description.kernels.map((one) => (hides?.test(one.isa) ? { ...one, arithmetic: 'hidden' } : one));
    const targets: WeakRef<object>[] = [];
    return {
      description: JSON.stringify({ ...description, kernels }),
      load: (slot, words) => this.#load(slot, words),
      run: (slot, ...operands) => this.#run(slot, operands),
      close() {},
      discard() {},
      weakHandle: (target) => targets.push(new WeakRef(target)) - 1,
      deref: (handle) => targets[handle].deref(),
      dropHandle() {},
      done: noQueue,
      wait: noQueue,
      watch: noQueue,
      takeFailure: noQueue,
    };
  }

  /** Rejects if the runner did not end cleanly. */
  end() {
    return this.#channel.close();
  }

  #request(command: (typeof COMMANDS)[number], numbers: number[], more: Uint8Array[] = []) {
    this.#channel.send([bytesOf([COMMANDS.indexOf(command), ...numbers]), ...more]);
    const code = this.#channel.receive().toString();
    if (code) throw refusal(code, this.#channel.receive().toString());
  }

  #load(slot: number, words: Float64Array) {
    this.#request('load', [slot], [bytesOf(words)]);
    const [workspaceBytes, ...needs] = new Float64Array(this.#channel.receive().buffer);
    this.#needs.set(slot, needs);
    return workspaceBytes;
  }

  #run(slot: number, operands: Parameters<Session['run']>[1][]) {
    const [lengthArgument, ...sizes] = this.#needs.get(slot)!;
    const scalars = operands.slice(Math.max(sizes.length, 2 * USUAL_OPERANDS)).filter((one) => typeof one === 'number');
    const grown = Math.max(Math.floor(scalars[lengthArgument] ?? 1) - 1, 0);
    // Operands that start at one address share a block, as when the addend is the output.
    const blocks: Uint8Array[] = [];
    const places = Array.from({ length: sizes.length / 2 }, (_, index) => {
      const need = sizes[2 * index] + grown * sizes[2 * index + 1];
      if (need === 0) return -1;
      const [given, offset] = operands.slice(2 * index) as [Uint8Array | ArrayBuffer | number | undefined, number];
      const whole = given instanceof ArrayBuffer ? new Uint8Array(given) : given;
      const bytes = typeof whole === 'object' ? whole.subarray(offset, offset + need) : undefined;
      if (bytes?.length !== need) throw refusal('INVALID_ARGUMENT', "an operand's memory is too short");
      const shared = blocks.findIndex(
        (block) => block.buffer === bytes.buffer && block.byteOffset === bytes.byteOffset,
      );
      if (shared < 0) return blocks.push(bytes) - 1;
      if (need > blocks[shared].length) blocks[shared] = bytes;
      return shared;
    });
    this.#request(
      this.abandons ? 'abandon' : 'run',
      [slot, blocks.length, ...places, scalars.length, ...scalars],
      blocks,
    );
    if (this.abandons) return;
    // Blocks may interleave, so one that did not change must not overwrite one that did.
    const results = blocks.map((block) => ({ block, result: this.#channel.receive() }));
    for (const { block, result } of results.filter(({ block, result }) => !result.equals(block))) block.set(result);
  }
}
