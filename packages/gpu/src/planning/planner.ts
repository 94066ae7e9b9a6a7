// From a descriptor to a kernel, for every GPU. With this, a backend is a printer, a driver and its own kernels.
import type { Binding, CopyDescriptor, Descriptor, Kernel, RunArguments, TileConfig } from '@warpweft/tensor/backend';
import { OPTIONAL_ACTIVATIONS } from '@warpweft/tensor/internal';

import { candidatesOf } from '../operations.js';
import { DEPTH, LINE } from '../product/contraction.js';
import { fewRowsKernel } from '../product/few-rows.js';
import type { GpuDriver } from '../running/driver.js';
import { KernelCache } from '../running/kernel-cache.js';
import { Runner } from '../running/runner.js';
import { workspaceBytesOf, type Candidate, type Probe } from './candidate.js';
import { SelfChecks } from './self-check.js';
import type { GpuTarget } from './target.js';

/** Every product kernel ends in the one epilogue, so all have these. */
const FEATURES = [...OPTIONAL_ACTIVATIONS, 'scale'];

export interface PlannerOptions {
  /** Whether the driver's `fma` rounds once and keeps subnormals, so that sequential sums have the contract's bits. */
  readonly exactFma: boolean;
  /** Skips the self-checks, as a simulator's tests should: they would hide a wrong kernel behind the portable one. */
  readonly trustsAll?: boolean;
}

export class GpuPlanner<Buffer> {
  #target: GpuTarget;
  readonly #options: PlannerOptions;
  readonly #kernels: KernelCache<Buffer>;
  readonly #checks: SelfChecks<Buffer>;

  constructor(driver: GpuDriver<Buffer>, options: PlannerOptions) {
    this.#target = driver.target;
    this.#options = options;
    this.#kernels = new KernelCache(driver);
    this.#checks = new SelfChecks(this.#kernels);
  }

  plan(descriptor: Descriptor): Kernel<Buffer> {
    const { sku, maxWorkspaceBytes } = descriptor.request;
    const candidates = candidatesOf(descriptor, this.#target).filter(
      (each) => workspaceBytesOf(each) <= maxWorkspaceBytes,
    );
    const chosen =
      candidates.find((each) => each.name === sku && this.#trusts(each)) ??
      candidates.find((each) => this.#trusts(each)) ??
      candidates[candidates.length - 1];
    const usable = candidates.filter(({ probe }) => !probe || this.#options.trustsAll || !this.#checks.rulesOut(probe));
    const plainest = usable.findIndex(({ isPlainest }) => isPlainest);
    if (plainest >= 0) usable.push(usable.splice(plainest, 1)[0]);
    const names = usable.map(({ name }) => name);
    return new PlannedKernel(chosen, new Runner(this.#kernels, chosen), names, this.#options.exactFma);
  }

  /** By a kernel, for where the device's own copies need alignment. Each place is a buffer and a byte offset. */
  copyBytes([source, from]: [Buffer, number], [target, to]: [Buffer, number], byteLength: number): void {
    const operand = { dtype: 'uint8', strides: [1], conjugate: false } as const;
    const request = { accumulation: 'sequential', maxWorkspaceBytes: 0 } as const;
    const copy: CopyDescriptor = { op: 'copy', request, shape: [byteLength], source: operand, out: operand };
    this.plan(copy).run([{ buffer: source, offset: from }], { buffer: target, offset: to });
  }

  /** A driver without `downloadSync` cannot check at first use, so it calls this once, before it plans anything. */
  async checkFamilies(): Promise<void> {
    const { tiledKernels, subgroupSize = 1 } = this.#target;
    const probes: Probe[] = tiledKernels
      .filter(
        ({ family }, position) => family && position === tiledKernels.findIndex((other) => other.family === family),
      )
      .map((kernel) => ({ kernel, dtype: kernel.dtypes?.[0] ?? 'float32', lhsAlong: DEPTH, rhsAlong: LINE }));
    if (subgroupSize > 1) {
      const kernel = fewRowsKernel({ rows: 1, along: DEPTH, shuffled: Math.min(subgroupSize, 32) });
      probes.push({ kernel, dtype: 'float32', lhsAlong: DEPTH, rhsAlong: DEPTH });
    }
    for (const probe of probes) await this.#checks.checkAhead(probe);
    const shufflesFail = probes.some((probe) => probe.kernel.family === 'subgroup' && this.#checks.rulesOut(probe));
    if (shufflesFail) this.#target = { ...this.#target, subgroupSize: undefined };
  }

  /** Releases every compiled kernel. */
  close(): void {
    this.#kernels.releaseAll();
  }

  #trusts({ probe }: Candidate): boolean {
    return !probe || this.#options.trustsAll === true || this.#checks.trusts(probe);
  }
}

/** A class, since a growing cache is planned for every token, and a literal with a getter is slow to make. */
class PlannedKernel<Buffer> implements Kernel<Buffer> {
  readonly name: string;
  readonly tile: TileConfig | undefined;
  readonly order: Candidate['order'];
  readonly exactFma: boolean;
  readonly workspaceBytes: number;
  readonly takesScalars = true;
  readonly features = FEATURES;
  readonly panelBytes: number | undefined;
  readonly candidates: readonly string[];
  readonly #runner: Runner<Buffer>;

  constructor(chosen: Candidate, runner: Runner<Buffer>, candidates: readonly string[], exactFma: boolean) {
    this.name = chosen.name;
    this.tile = chosen.probe?.kernel.tile;
    this.order = chosen.order;
    this.exactFma = exactFma;
    this.workspaceBytes = workspaceBytesOf(chosen);
    this.panelBytes = chosen.panelBytes;
    this.candidates = candidates;
    this.#runner = runner;
  }

  get source(): string {
    return this.#runner.kernels.map(({ source }) => source).join('\n');
  }

  async ready(): Promise<void> {
    await Promise.all(this.#runner.kernels.map((kernel) => kernel.ready()));
  }

  run(inputs: readonly (Binding<Buffer> | undefined)[], out: Binding<Buffer>, extra?: RunArguments<Buffer>): void {
    this.#runner.run(inputs, extra?.outputs ? [out, ...extra.outputs] : [out], extra?.scalars);
  }
}
