// plan.tune(): runs every candidate on made-up operands, and keeps the fastest that agrees with the plainest.
import { byteWidth, encode, WarpweftError } from '@warpweft/dtype';
import { allocateBytes, decodeOwned, isIntegral, minifloats, partsOf } from '@warpweft/dtype/internal';

import type { Layout } from '../geometry/layout.js';
import { uniformBits } from '../random.js';
import type { Runtime, View } from '../runtime/runtime.js';
import { download } from '../runtime/transfer.js';
import type { Description } from './contract.js';
import { prepare, type Prepared } from './prepared.js';

declare const performance: { now(): number };

const ROUNDS = 3;
const ROUND_MILLISECONDS = 5;
/** A round also lasts this many times as long as waiting for the device does, or it would time the wait. */
const ROUND_WAITS = 4;
const MAX_RUNS_PER_ROUND = 1024;

type Values = ArrayLike<number | bigint>;

export async function findFastest(runtime: Runtime, planned: Prepared): Promise<Prepared> {
  const { candidates } = planned.kernel;
  if (candidates.length < 2 || planned.description.out.size === 0) return planned;
  const contenders = candidates.toReversed().flatMap((sku) => withKernel(runtime, planned, sku) ?? []);
  const trial = new Trial(runtime);
  try {
    trial.makeOperands(planned);
    const wait = await trial.timeWait();
    let expected: Values | undefined;
    let best = { prepared: planned, milliseconds: Infinity };
    for (const prepared of contenders) {
      const values = await trial.resultOf(prepared);
      if (!agrees(values, (expected ??= values), planned.description)) continue;
      const milliseconds = await trial.time(prepared, wait, best.milliseconds);
      if (milliseconds < best.milliseconds) best = { prepared, milliseconds };
    }
    return best.prepared;
  } finally {
    trial.dispose();
  }
}

/** Undefined where that kernel breaks the caller's limits. */
function withKernel(runtime: Runtime, { contract, signature }: Prepared, sku: string): Prepared | undefined {
  try {
    return prepare(runtime.backend, contract, { ...signature, options: { ...signature.options, sku } });
  } catch (error) {
    if (error instanceof WarpweftError && error.code === 'LIMIT_EXCEEDED') return undefined;
    throw error;
  }
}

/** Equal but for rounding: a few units of the result's last place, or Winograd's error, against the largest value. */
function agrees(actual: Values, expected: Values, { out: { dtype }, tolerance = 0 }: Description): boolean {
  const format = minifloats[dtype];
  const relative = tolerance + (isIntegral(dtype) ? 0 : format ? 2 ** (1 - format.mantissaBits) : 2 ** -13);
  let largest = 0;
  for (let index = 0; index < expected.length; index++) {
    const magnitude = Math.abs(Number(expected[index]));
    if (magnitude > largest && magnitude < Infinity) largest = magnitude;
  }
  for (let index = 0; index < expected.length; index++) {
    const difference = Math.abs(Number(actual[index]) - Number(expected[index]));
    if (!Object.is(actual[index], expected[index]) && !(difference <= relative * largest)) return false;
  }
  return true;
}

/** One set of operands, on which the candidates take turns. */
class Trial {
  readonly #runtime: Runtime;
  readonly #views: (View | undefined)[] = [];
  #inputs: (View | undefined)[] = [];

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
  }

  get #out(): View {
    return (this.#views.at(-1) as View).check('tune');
  }

  makeOperands({ contract, signature, description: { out } }: Prepared): void {
    // These outlive any scope that tune() was called in.
    const { scope } = this.#runtime;
    this.#runtime.scope = undefined;
    try {
      for (const layout of [...signature.inputs, out]) this.#views.push(layout && this.#runtime.allocate(layout));
    } finally {
      this.#runtime.scope = scope;
    }
    this.#inputs = this.#views.slice(0, -1);
    this.#inputs.forEach((view, seed) => {
      if (view?.layout.packing) contract.packed?.fill(view);
      else if (view) this.#fill(view, seed);
    });
  }

  async resultOf({ kernel, extra }: Prepared): Promise<Values> {
    await kernel.ready?.();
    const out = this.#out;
    this.#fill(out, this.#views.length); // so that a kernel cannot pass on its predecessor's result
    kernel.run(this.#inputs, out, extra);
    return decodeOwned(await download(out), out.layout.dtype);
  }

  /** What a round trip to the device takes, with next to no work in it. */
  async timeWait(): Promise<number> {
    let best = Infinity;
    for (let round = 0; round < ROUNDS; round++) {
      const start = performance.now();
      await this.#runtime.backend.download(this.#out.buffer, 0, byteWidth(this.#out.layout.dtype));
      best = Math.min(best, performance.now() - start);
    }
    return best;
  }

  /** The best time of a run, less the wait. Gives up early on a kernel far behind `toBeat`. */
  async time({ kernel, extra }: Prepared, wait: number, toBeat: number): Promise<number> {
    const least = Math.max(ROUND_MILLISECONDS, ROUND_WAITS * wait);
    let [best, runs] = [Infinity, 1];
    for (let round = 0; round < ROUNDS && (round === 0 || best < 3 * toBeat);) {
      const start = performance.now();
      for (let run = 0; run < runs; run++) kernel.run(this.#inputs, this.#out, extra);
      await this.#runtime.backend.synchronize();
      const elapsed = performance.now() - start;
      const busy = Math.max(elapsed - wait, elapsed / 16);
      if (elapsed < least && runs < MAX_RUNS_PER_ROUND) {
        runs = Math.min(Math.ceil((runs * least) / busy), MAX_RUNS_PER_ROUND);
      } else {
        best = Math.min(best, busy / runs);
        round++;
      }
    }
    return best;
  }

  dispose(): void {
    for (const view of this.#views) view?.dispose();
  }

  #fill(view: View, seed: number): void {
    if (view.layout.span > 0) this.#runtime.backend.upload(view.buffer, 0, smallValues(view.layout, seed));
  }
}

/** Values that every dtype holds, whose sums neither overflow a narrow float nor cancel to nothing. */
function smallValues({ dtype, span }: Layout, seed: number): Uint8Array {
  const choices = encode(isIntegral(dtype) ? [0, 1, 1, 0] : [-0.5, -0.25, 0.25, 0.5], dtype);
  const width = byteWidth(dtype) / partsOf(dtype);
  const byteLength = span * byteWidth(dtype);
  const bytes = allocateBytes('tune', byteLength);
  const next = uniformBits(seed);
  for (let start = 0; start < bytes.length; start += width) {
    const choice = (next() >>> 30) * width;
    for (let byte = 0; byte < width; byte++) bytes[start + byte] = choices[choice + byte];
  }
  return bytes;
}
