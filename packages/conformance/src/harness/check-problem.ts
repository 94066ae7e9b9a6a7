// Runs a problem on a device, by its function and by each kernel's plan, and holds every result to the reference.
import { accumulatorDType } from '@warpweft/dtype';
import { partsOf } from '@warpweft/dtype/internal';
import type { Plan, Tensor } from '@warpweft/tensor';

import { expectEqual, expectTrue, explaining } from './assertions.js';
import { expectWithin } from './bounds.js';
import type { Context } from './case.js';
import { Expectation } from './expectation.js';
import { callOperation, planOperation, type Settings } from './operations.js';
import { consume, Placement } from './placement.js';
import { describeProblem, namedInputs, type Problem } from './problem.js';

/** `'chosen'` is the device's own choice, and `'every'` is that and then each candidate. A list forces those kernels. */
export type Kernels = 'chosen' | 'every' | readonly string[];

export async function checkProblem(context: Context, problem: Problem, kernels: Kernels = 'every'): Promise<void> {
  const trial = new Trial(context, problem);
  try {
    await explaining(
      () => describeProblem(problem),
      () => trial.run(kernels),
    );
  } finally {
    trial.dispose();
  }
}

class Trial {
  readonly #context: Context;
  readonly #problem: Problem;
  readonly #expectation: Expectation;
  readonly #placements = new Map<string, Placement>();
  readonly #tensors: Record<string, Tensor> = {};

  constructor(context: Context, problem: Problem) {
    this.#context = context;
    this.#problem = problem;
    this.#expectation = new Expectation(context, problem);
  }

  async run(kernels: Kernels): Promise<void> {
    const shapes = new Map(namedInputs(this.#problem));
    for (const [name, array] of this.#expectation.stored) {
      const placement = Placement.input(this.#context.device, array, shapes.get(name));
      this.#placements.set(name, placement);
      this.#tensors[name] = placement.tensor.broadcastTo(shapes.get(name)?.shape ?? array.shape);
    }
    const chosen = typeof kernels === 'string' ? await this.#runInto(undefined) : undefined;
    const others = kernels === 'every' ? chosen?.candidates.filter((name) => name !== chosen.sku.name) : undefined;
    for (const sku of typeof kernels === 'string' ? (others ?? []) : kernels) await this.#runInto(sku);
    if (kernels === 'every' && !this.#expectation.old && !this.#problem.out.arrangement) await this.#runIntoNew();
    for (const [name, placement] of this.#placements) await placement.expectUntouched(name);
  }

  dispose(): void {
    for (const placement of this.#placements.values()) placement.dispose();
  }

  /** The device's own choice goes through the function form, and a forced kernel through its plan. */
  async #runInto(sku: string | undefined): Promise<Plan> {
    const { out: description, addend, settings } = this.#problem;
    const out = Placement.output(this.#context.device, this.#expectation.old ?? description, description);
    try {
      const tensors = { ...this.#tensors, out: out.tensor, ...(addend === 'out' && { addend: out.tensor }) };
      const plan = this.#plan(tensors, sku === undefined ? settings : { ...settings, sku });
      await explaining(
        () => plan.sku.name,
        async () => {
          const result = sku === undefined ? this.#call(tensors) : plan.run(tensors);
          expectTrue(result === out.tensor, 'out is returned');
          expectWithin(await out.read(), this.#expectation.boundsFor(plan));
        },
      );
      return plan;
    } finally {
      out.dispose();
    }
  }

  async #runIntoNew(): Promise<void> {
    const plan = this.#plan(this.#tensors, this.#problem.settings);
    const result = this.#call(this.#tensors);
    await explaining(
      () => `${plan.sku.name} without out`,
      async () => {
        const array = await consume(result);
        expectEqual(array.dtype, this.#problem.out.dtype, "the result's dtype");
        expectWithin(array, this.#expectation.boundsFor(plan));
      },
    );
  }

  #call(tensors: Readonly<Record<string, Tensor>>): Tensor {
    const { operation, inputs, settings } = this.#problem;
    const entries = Object.entries(tensors);
    const required = entries.slice(0, inputs.length).map(([, tensor]) => tensor);
    return callOperation(operation, required, { ...settings, ...Object.fromEntries(entries.slice(inputs.length)) });
  }

  #plan(tensors: Readonly<Record<string, Tensor>>, settings: Settings): Plan {
    const plan = planOperation(this.#problem.operation, this.#context.device, { ...tensors, ...settings });
    checkClaims(this.#context, this.#problem, plan);
    return plan;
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
  if (problem.inputs.length === 1) expectEqual(plan.workspaceBytes, 0, `the workspace of ${name}`);
  if (accumulation !== 'sequential') return;
  expectEqual(plan.precision.order, 'sequential', `the order of ${name}`);
  const isPromised = partsOf(problem.dtype) === 1 && alpha === 1 && !problem.addend && activation === 'relu';
  if (profile.strictIeee && isPromised) expectTrue(plan.precision.portableBits, `${name} has portable bits`);
}
