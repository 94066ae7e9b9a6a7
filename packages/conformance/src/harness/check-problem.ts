// Runs a problem on a device, by its function and on each kernel, and holds every result to the reference.
import { accumulatorDType } from '@warpweft/dtype';
import { partsOf } from '@warpweft/dtype/internal';
import { quantizedFromBytes, type QuantizedMatrix } from '@warpweft/quant';
import type { Device, Plan, Tensor } from '@warpweft/tensor';
import { createDevice } from '@warpweft/tensor/backend';

import type { HostMatrix } from '../reference/quantized.js';
import { expectEqual, expectTrue, explaining } from './assertions.js';
import { expectWithin } from './bounds.js';
import type { Context } from './case.js';
import { Expectation } from './expectation.js';
import { consume, Placement } from './placement.js';
import { borrow, choiceOf } from './planning.js';
import { describeProblem, outArguments, type Problem } from './problem.js';
import { callOperation, planOperation } from './record.js';

/** `'chosen'` is the device's own choice, and `'every'` is that and then each candidate. A list forces those kernels. */
export type Kernels = 'chosen' | 'every' | readonly string[];

export function checkProblem(context: Context, problem: Problem, kernels: Kernels = 'every'): Promise<void> {
  const { operation, inPlace, out } = problem;
  const check = async (trial: Trial): Promise<void> => {
    const plan = typeof kernels === 'string' ? await trial.run(undefined, !operation.lacksOut) : undefined;
    if (kernels === 'chosen') return;
    const others = (): string[] => {
      const { candidates, sku } = plan ?? choiceOf(context.device, problem);
      return candidates.filter((name) => name !== sku.name);
    };
    for (const sku of kernels === 'every' ? others() : kernels) await trial.force(sku);
    if (kernels === 'every' && !operation.lacksOut && !inPlace && !out.arrangement) await trial.run(undefined, false);
  };
  return explaining(
    () => describeProblem(problem),
    () => new Trial(context, problem, new Expectation(context, problem)).use(check),
  );
}

/** A problem's inputs on a device. */
class Trial {
  readonly #context: Context;
  readonly #problem: Problem;
  readonly #expectation: Expectation;
  readonly #tensors: Record<string, Tensor | QuantizedMatrix> = {};

  constructor(context: Context, problem: Problem, expectation: Expectation) {
    this.#context = context;
    this.#problem = problem;
    this.#expectation = expectation;
  }

  async use(body: (trial: Trial) => Promise<unknown>): Promise<void> {
    const placements = new Map<string, Placement>();
    try {
      for (const [name, array] of this.#expectation.stored) {
        const input = this.#problem.inputs[name];
        const { shape, format } = input;
        if (format) {
          this.#tensors[name] = quantizedFromBytes(this.#context.device, (array as HostMatrix).blocks, {
            shape,
            format,
          });
          continue;
        }
        const placement = Placement.input(this.#context.device, array, input);
        placements.set(name, placement);
        this.#tensors[name] = placement.tensor.broadcastTo(input.shape);
      }
      await body(this);
      for (const [name, placement] of placements) await placement.expectUntouched(name);
    } finally {
      for (const operand of [...Object.values(this.#tensors), ...placements.values()]) operand.dispose();
    }
  }

  async force(sku: string): Promise<void> {
    const { plan, lacksOut } = this.#problem.operation;
    if (plan) return void (await this.run(sku, true));
    const device: Device = createDevice(borrow(this.#context.device, sku));
    const trial = new Trial({ ...this.#context, device }, this.#problem, this.#expectation);
    await explaining(
      () => sku,
      () => trial.use(() => trial.run(undefined, !lacksOut)).finally(() => device.close()),
    );
  }

  /** The device's own choice goes through the function form, and a forced kernel through its plan. */
  async run(sku: string | undefined, givesOut: boolean): Promise<Plan | undefined> {
    const [problem, { device }] = [this.#problem, this.#context];
    const { operation, settings } = problem;
    const out = givesOut ? Placement.output(device, this.#expectation.old ?? problem.out, problem.out) : undefined;
    try {
      const tensors = { ...this.#tensors, ...(out && outArguments(problem, out.tensor)) };
      const plan = operation.plan && planOperation(operation, device, { ...tensors, ...settings, ...(sku && { sku }) });
      if (plan) checkClaims(this.#context, problem, plan);
      const check = async (): Promise<void> => {
        const returned =
          plan && sku ? plan.run(tensors as never) : await callOperation(operation, { ...tensors, ...settings });
        if (out) expectTrue(returned === out.tensor, 'out is returned');
        for (const [index, result] of [returned].flat().entries())
          expectWithin(await (out?.read() ?? consume(result)), this.#expectation.boundsFor(plan, index));
      };
      await explaining(() => `${plan?.sku.name ?? 'called'} ${out ? 'with' : 'without'} out`, check);
      return plan;
    } finally {
      out?.dispose();
    }
  }
}

/** What a plan says of itself. */
function checkClaims({ profile }: Context, problem: Problem, plan: Plan): void {
  const { name } = plan.sku;
  const { accumulation, activation = 'relu', alpha = 1 } = problem.settings;
  expectEqual(plan.outputShape, problem.out.shape, 'outputShape');
  expectEqual(plan.windows, problem.windows, 'windows');
  expectEqual(plan.precision.accumulator, accumulatorDType(problem.dtype), 'the accumulator');
  expectTrue(plan.candidates.includes(name), `${name} is among its own plan's candidates`);
  expectTrue(new Set(plan.candidates).size === plan.candidates.length, 'no candidate is listed twice');
  expectTrue(Number.isInteger(plan.workspaceBytes) && plan.workspaceBytes >= 0, `${name} counts its workspace`);
  if (problem.operation.parameters.length === 1) expectEqual(plan.workspaceBytes, 0, `the workspace of ${name}`);
  if (accumulation !== 'sequential') return;
  expectEqual(plan.precision.order, 'sequential', `the order of ${name}`);
  const hasAddend = 'addend' in problem.inputs || problem.inPlace === 'addend';
  const isPromised =
    partsOf(problem.dtype) === 1 && alpha === 1 && !hasAddend && !problem.inputs.scale && activation === 'relu';
  if (profile.strictIeee && isPromised) expectTrue(plan.precision.portableBits, `${name} has portable bits`);
}
