// From a descriptor to a kernel, for every GPU. With this, a backend is a printer, a driver and its own schemes.
import type { CopyDescriptor, Descriptor, Kernel } from '@warpweft/tensor/backend';

import { DEPTH, LINE } from '../product/contraction.js';
import { fewRowsMethod } from '../product/few-rows.js';
import type { GpuDriver } from '../running/driver.js';
import { Programs } from '../running/programs.js';
import { Runner } from '../running/runner.js';
import { tiledMethod } from '../tiled/tiled.js';
import type { Candidate, Choices, Probe } from './choices.js';
import { SelfChecks } from './self-check.js';
import type { GpuTarget } from './target.js';

export interface PlannerOptions {
  /** Whether the driver's `fma` rounds once and keeps subnormals, so that sequential sums have the contract's bits. */
  readonly exactFma: boolean;
  /** Skips the self-checks, as a simulator's tests should: they would hide a wrong kernel behind the portable one. */
  readonly trustsAll?: boolean;
}

export class GpuPlanner<Buffer> {
  readonly #target: GpuTarget;
  readonly #options: PlannerOptions;
  readonly #choicesOf: (descriptor: Descriptor, target: GpuTarget) => Choices;
  readonly #programs: Programs<Buffer>;
  readonly #checks: SelfChecks<Buffer>;

  constructor(
    driver: GpuDriver<Buffer>,
    choicesOf: (descriptor: Descriptor, target: GpuTarget) => Choices,
    options: PlannerOptions,
  ) {
    this.#target = driver.target;
    this.#options = options;
    this.#choicesOf = choicesOf;
    this.#programs = new Programs(driver);
    this.#checks = new SelfChecks(this.#programs);
  }

  plan(descriptor: Descriptor): Kernel<Buffer> {
    const { dtypes, candidates, ranking } = this.#choicesOf(descriptor, this.#target);
    const named = candidates.filter(({ name }) => name === descriptor.request.sku);
    const chosen = [...named, ...ranking].find((candidate) => this.#trusts(candidate)) ?? ranking[ranking.length - 1];
    const runner = new Runner(this.#programs, chosen, dtypes);
    const usable = candidates.filter(({ probe }) => !probe || this.#options.trustsAll || !this.#checks.rulesOut(probe));
    return {
      name: chosen.name,
      tile: chosen.probe?.method.tile,
      order: chosen.order,
      exactFma: this.#options.exactFma,
      workspaceBytes: chosen.workspaceBytes,
      candidates: usable.map(({ name }) => name),
      get source() {
        return runner.programs.map(({ source }) => source).join('\n');
      },
      ready: async () => void (await Promise.all(runner.programs.map((program) => program.ready()))),
      run: (inputs, out) => runner.run(inputs, out),
    };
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
    const { schemes, subgroupSize = 1 } = this.#target;
    const probes: Probe[] = schemes
      .filter(({ family }, position) => family && position === schemes.findIndex((other) => other.family === family))
      .map((scheme) => ({
        method: tiledMethod(scheme),
        dtype: scheme.dtypes?.[0] ?? 'float32',
        lhsAlong: DEPTH,
        rhsAlong: LINE,
      }));
    if (subgroupSize > 1) {
      const method = fewRowsMethod({ rows: 1, along: DEPTH, shuffled: Math.min(subgroupSize, 32) });
      probes.push({ method, dtype: 'float32', lhsAlong: DEPTH, rhsAlong: DEPTH });
    }
    for (const probe of probes) await this.#checks.checkAhead(probe);
  }

  /** Releases every compiled kernel. */
  close(): void {
    this.#programs.releaseAll();
  }

  #trusts({ probe }: Candidate): boolean {
    return !probe || this.#options.trustsAll === true || this.#checks.trusts(probe);
  }
}
