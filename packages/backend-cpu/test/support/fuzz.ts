// Hands the native core jobs that are nearly right. It has to refuse each, or run it within its operands.
import { planAttention } from '@warpweft/attention';
import { avgPool2d, im2col, maxPool2d } from '@warpweft/conv';
import type { DType } from '@warpweft/dtype';
import { gather, topK } from '@warpweft/ops';
import { dequantize, linear, planLinear, quantize } from '@warpweft/quant';
import { add } from '@warpweft/tensor';
import fc from 'fast-check';
import { expect } from 'vitest';

import type { Isa } from '../../dist/index.js';
import type { Addon, Session } from '../../dist/native/addon.js';
import { problems } from './problems.js';
import { watchedDevice, type Call } from './spy.js';

const THREADS = 2;
const DTYPES: DType[] = ['float32', 'float16', 'float64', 'int8'];
const GUARD_BYTES = 256;
const GUARD = Buffer.alloc(GUARD_BYTES, 0xa5);
/** A job that wants more is valid, but slow to run. */
const MAX_WORKSPACE_BYTES = 4 << 20;
const ODD_WORDS = [0, 1, -1, 2, 3, 7, 16, 0.5, 1000, 2 ** 31, 2 ** 32 + 1, 2 ** 56, -(2 ** 56), 2 ** 63, NaN, Infinity];

function recordValidCalls(addon: Addon, isa: Isa) {
  const calls: Call[] = [];
  const device = watchedDevice({ isa, threads: THREADS }, (call) => calls.push(call), addon);
  for (const [name, pose] of Object.entries(problems)) {
    for (const dtype of DTYPES) {
      if (dtype === 'int8' && /transposed|gradient/.test(name)) continue;
      const posed = pose(device, dtype);
      for (const sku of posed().candidates) posed({ sku }).run();
    }
  }
  const image = device.randn([2, 3, 9, 7], { seed: 1 });
  im2col(add(image, image.slice(0, 0, 1)), { kernel: 3, padding: 2, stride: 2 });
  maxPool2d(image, { kernel: 3, stride: 2, padding: 1, dilation: 2, ceilMode: true });
  avgPool2d(device.zeros([1, 20, 19, 3]), { kernel: [20, 19], layout: 'channels-last' });
  for (const table of [image, image.transpose()]) gather(table, device.tensor([1, -1, 0, 2], { dtype: 'int32' }));
  topK(image.reshape([2, -1]), 5);
  const [x, weight] = [device.randn([7, 64], { seed: 2 }), quantize(device.randn([19, 64], { seed: 3 }), 'q4_0')];
  dequantize(weight);
  gather(weight, device.tensor([18, 19], { dtype: 'int32' }));
  for (const sku of planLinear(device, { x, weight, quantizeInput: true }).candidates)
    linear(x, weight, { quantizeInput: true, sku });
  for (const mask of [device.zeros([2, 1, 1, 9], { dtype: 'bool' }), device.zeros([2, 9])]) {
    const operands = { q: image.slice(2, 0, 2), k: image.slice(1, 0, 1), v: image.slice(1, 1, 2), mask };
    for (const sku of planAttention(device, operands).candidates) {
      planAttention(device, { ...operands, causal: true, sku }).run(operands);
    }
  }
  return calls;
}

type Mutation = (words: number[], at: number) => void;

const mutations: fc.Arbitrary<Mutation> = fc.oneof(
  fc.constantFrom(...ODD_WORDS).map(
    (value): Mutation =>
      (words, at) =>
        (words[at] = value),
  ),
  fc.constantFrom(-2, -1, 1, 2).map(
    (step): Mutation =>
      (words, at) =>
        (words[at] += step),
  ),
  fc.constantFrom(-1, 0.5, 2).map(
    (factor): Mutation =>
      (words, at) =>
        (words[at] *= factor),
  ),
  // A size stands in several places, which have to agree before anything deeper is reached.
  fc.integer({ min: 0, max: 40 }).map((value): Mutation => (words, at) => {
    const old = words[at];
    words.forEach((word, index) => word === old && (words[index] = value));
  }),
  fc.constantFrom<Mutation>(
    (words, at) => words.splice(at, 1),
    (words, at) => words.splice(at),
  ),
);

function runBetweenGuards(session: Session, { operands }: Call) {
  const guarded = operands.map((one) => (typeof one === 'object' ? Buffer.concat([GUARD, one, GUARD]) : one));
  session.run(0, ...guarded.map((one) => (typeof one === 'object' ? one.subarray(GUARD_BYTES, -GUARD_BYTES) : one)));
  for (const one of guarded) {
    if (typeof one !== 'object') continue;
    const isIntact = GUARD.equals(one.subarray(0, GUARD_BYTES)) && GUARD.equals(one.subarray(-GUARD_BYTES));
    if (!isIntact) throw new Error('the job wrote outside an operand');
  }
}

export function fuzzJobs(addon: Addon, isa: Isa, numRuns: number) {
  const calls = recordValidCalls(addon, isa);
  const session = addon.open(isa, THREADS);
  const outcomes = { ran: 0, refused: 0 };
  const place = fc.noBias(fc.nat());
  const edits = fc.array(fc.tuple(mutations, place), { minLength: 1, maxLength: 2 });

  const property = fc.property(place, edits, (which, chosen) => {
    const call = calls[which % calls.length];
    const words = [...call.words];
    // Mostly values, since a damaged name or length only ever makes a field go missing.
    const values = [...words.keys()].filter((at) => at % 2 === 1 && words[at - 1] > 0);
    for (const [mutate, at] of chosen)
      mutate(words, at % 8 === 0 ? (at >> 3) % words.length : values[(at >> 3) % values.length]);
    try {
      if (session.load(0, Float64Array.from(words)) > MAX_WORKSPACE_BYTES) return;
      runBetweenGuards(session, call);
      outcomes.ran++;
    } catch (error) {
      if (!['INVALID_ARGUMENT', 'LIMIT_EXCEEDED'].includes((error as { code: string }).code)) {
        throw new Error(`for ${words.join()}\nin place of ${call.words.join()}`, { cause: error });
      }
      outcomes.refused++;
    }
  });
  fc.assert(property, { numRuns, seed: 1, endOnFailure: true });
  session.close();
  expect(Math.min(outcomes.ran, outcomes.refused)).toBeGreaterThan(numRuns / 10);
}
