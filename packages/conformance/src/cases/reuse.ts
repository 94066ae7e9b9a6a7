// What a device keeps between calls, and must not confuse: plans, packed weights and pooled buffers.
import { matmul, planMatmul } from '@warpweft/gemm';
import type { Tensor } from '@warpweft/tensor';

import { findKernels } from '../harness/search.js';
import { expectBytes, expectTrue, explaining } from '../harness/assertions.js';
import { expectWithin } from '../harness/bounds.js';
import type { Context, NamedCheck } from '../harness/case.js';
import { Expectation } from '../harness/expectation.js';
import { nameOperands, planOperation, type OperationRecord } from '../harness/record.js';
import { readArray, specOf } from '../harness/placement.js';
import { describeProblem, storedInputs, type Problem } from '../harness/problem.js';
import { byEffort, isAtLeast, type FullProfile } from '../harness/effort.js';
import { sizeOf, toBytes, zeros } from '../reference/host-array.js';

/**
 * Each operand's values in every expectation, as the slices of one tensor. The result is indexed as they are.
 * A slice has its axes in memory as the problem's operand has, since a device may offer a kernel only for that order.
 */
function uploadStacked(
  { device }: Context,
  problem: Problem,
  expectations: readonly Expectation[],
): [Tensor[][], Tensor[]] {
  const stacks = storedInputs(problem).map(([name, operand]) => {
    const { dtype, shape, constant } = operand;
    const stack = zeros(dtype, [expectations.length, ...shape]);
    expectations.forEach(({ stored }, index) =>
      (stack.values as Float64Array).set(stored.get(name)?.values as Float64Array, index * sizeOf(shape)),
    );
    const strides = [Infinity, ...(specOf(dtype, shape, operand).strides ?? [])];
    const order = strides.map((_, axis) => axis).sort((one, other) => strides[other] - strides[one]);
    const rowMajor = device.fromBytes(toBytes(stack), { dtype, shape: stack.shape });
    const storage = rowMajor.permute(order).copy({ constant });
    rowMajor.dispose();
    return { storage, stack: storage.permute(order.map((_, axis) => order.indexOf(axis))) };
  });
  const views = expectations.map((_, index) => stacks.map(({ stack }) => stack.slice(0, index, index + 1).squeeze(0)));
  return [views, stacks.map(({ storage }) => storage)];
}

/**
 * One plan runs on two views of one storage that differ only in where they start, and again on new storage that is
 * likely to reuse the old. Operands that are not constant are also rewritten in place.
 */
async function checkKernelReuse(context: Context, problem: Problem, sku: string, constant: boolean): Promise<void> {
  for (let round = 0; round < 2; round++) {
    const expectations = [0, 1].map(() => new Expectation(context, problem));
    const [views, stacks] = uploadStacked(context, problem, expectations);
    const describe = { ...nameOperands(Object.keys(problem.inputs), views[0]), ...problem.settings };
    const plan = planOperation(problem.operation, context.device, { ...describe, sku });
    await plan.ready();
    const [first, second, again] = [0, 1, 0].map((index) =>
      plan.run(nameOperands(Object.keys(problem.inputs), views[index])),
    );
    expectWithin(await readArray(first), expectations[0].boundsFor(plan));
    expectWithin(await readArray(second), expectations[1].boundsFor(plan));
    expectBytes(await again.readBytes(), await first.readBytes(), 'a second run');
    if (!constant) {
      views[1].forEach((view, index) => view.copy({ out: views[0][index] }));
      expectWithin(
        await readArray(plan.run(nameOperands(Object.keys(problem.inputs), views[0]))),
        expectations[1].boundsFor(plan),
      );
    }
    for (const tensor of [...stacks, first, second, again]) tensor.dispose();
  }
}

async function checkReuse(context: Context, record: OperationRecord): Promise<void> {
  for (const constant of [true, false]) {
    const finds = findKernels(context, record, 'float32', { inputs: [{ constant }, { constant }] });
    for (const { problem, kernels } of finds.slice(0, byEffort(context.profile, 1, Infinity))) {
      for (const sku of kernels.slice(0, byEffort(context.profile, 1, Infinity))) {
        await explaining(
          () => `${describeProblem(problem)}: ${sku}`,
          () => checkKernelReuse(context, problem, sku, constant),
        );
      }
    }
  }
}

/** A square constant and its transpose start at one place and have one shape, and differ only in their strides. */
async function checkTransposedConstant({ device }: Context): Promise<void> {
  const size = 40;
  const weight = device.tensor(
    new Float32Array(size * size).map((_, index) => index),
    { shape: [size, size], constant: true },
  );
  const identity = device.tensor(
    new Float32Array(size * size).map((_, index) => Number(index % (size + 1) === 0)),
    { shape: [size, size] },
  );
  for (const b of [weight, weight.transpose(), weight.slice(1, 0, size - 1), weight]) {
    for (const sku of planMatmul(device, { a: identity, b }).candidates) {
      expectBytes(await matmul(identity, b, { sku }).readBytes(), await b.readBytes(), sku);
    }
  }
}

async function checkTune(context: Context, { probes: [probe] }: OperationRecord): Promise<void> {
  const problem = probe.problem('float32', probe.sizes);
  const expectation = new Expectation(context, problem);
  const [[inputs]] = uploadStacked(context, problem, [expectation]);
  const plan = planOperation(problem.operation, context.device, {
    ...nameOperands(Object.keys(problem.inputs), inputs),
    ...problem.settings,
  });
  const tuned = await plan.tune();
  expectTrue(plan.candidates.includes(tuned.sku.name), 'tuning gives a candidate');
  expectWithin(
    await readArray(tuned.run(nameOperands(Object.keys(problem.inputs), inputs))),
    expectation.boundsFor(tuned),
  );
}

export function reuseCases(profile: FullProfile, record: OperationRecord): NamedCheck[] {
  const { name: operation } = record;
  if (!record.plan || !profile.dtypes[operation].includes('float32')) return [];
  const cases: NamedCheck[] = [[`${operation}/reuse`, (context) => checkReuse(context, record)]];
  if (!isAtLeast(profile, 'light')) return cases;
  if (operation === 'matmul') cases.push(['matmul/reuse/transposed', checkTransposedConstant]);
  if (operation === 'matmul' || operation === 'conv')
    cases.push([`${operation}/tune`, (context) => checkTune(context, record)]);
  return cases;
}
