// As faults.test.ts, for the operations between products: the reference, with a second kernel that has one fault.
import type { AttentionDescriptor } from '@warpweft/attention/internal';
import type { PoolDescriptor } from '@warpweft/conv/internal';
import { createDevice, type Descriptor, type RunArguments } from '@warpweft/tensor/backend';
import { rowSteps, type RowsDescriptor, type RowStep } from '@warpweft/tensor/internal';
import { only } from '@warpweft/tooling/conformance';
import { expect, test } from 'vitest';

import { referenceBackend } from '../dist/device/reference-device.js';
import { conformanceCases, type Effort } from '../dist/index.js';
import { floats, mapped, type Bound } from './bindings.js';

type Problem = Omit<RowsDescriptor, 'op'> &
  Omit<PoolDescriptor, 'op' | 'batch' | 'out'> &
  Omit<AttentionDescriptor, 'op'> & { rows: number };

interface Launch {
  problem: Problem;
  inputs: Bound[];
  out: Bound;
  /** The scalars of this kernel's first run. */
  first: readonly number[];
  run(change?: Partial<Problem>, inputs?: Bound[], scalars?: readonly number[]): void;
}

/** Unless `isChosen`, the faulty kernel runs only where it is forced. */
function deviceWith(fault: (launch: Launch) => void, isChosen: boolean) {
  const backend = referenceBackend();
  const plan = (descriptor: Descriptor) => {
    const [problem, plain] = [descriptor as unknown as Problem, backend.plan(descriptor)];
    if (descriptor.op === 'copy') return plain;
    const candidates = ['faulty', plain.name];
    let first: readonly number[] | undefined;
    const run = (inputs: Bound[], out: Bound, extra: RunArguments<Uint8Array>) =>
      fault({
        problem,
        inputs,
        out,
        first: (first ??= [...(extra?.scalars ?? [])]),
        run: (change, others = inputs, scalars = extra?.scalars) =>
          backend.plan({ ...descriptor, ...change }).run(others, out, { ...extra, scalars }),
      });
    const isFaulty = descriptor.request.sku ? descriptor.request.sku === 'faulty' : isChosen;
    return isFaulty ? { ...plain, name: 'faulty', candidates, run } : { ...plain, candidates };
  };
  return createDevice({ ...backend, plan } as typeof backend);
}

type Fault = (launch: Launch) => void;

/** Runs the row program with each step changed. */
const rewriting =
  (change: (step: RowStep) => RowStep): Fault =>
  ({ problem, run }) =>
    run({ steps: problem.steps.map(change) });

const staleScalars: Fault = ({ inputs, first, run }) => run({}, inputs, first);

const uncentredSoftmax = rowSteps((row) => {
  const weight = row.unary('exp', row.load(0));
  row.store(1, row.div(weight, row.reduce('sum', weight)));
});

/** Accesses 2 and 3 are the weight and the bias. */
const layerNormWith = (isOnePass: boolean) =>
  rowSteps((row) => {
    const x = row.load(0);
    const mean = row.mean(x);
    const centred = row.sub(x, mean);
    const variance = isOnePass
      ? row.sub(row.mean(row.mul(x, x)), row.mul(mean, mean))
      : row.mean(row.mul(centred, centred));
    const normal = row.div(centred, row.unary('sqrt', row.add(variance, row.scalar(0))));
    row.store(1, row.add(row.mul(normal, row.load(2)), row.load(3)));
  });

const faults: [what: string, effort: Effort, pattern: string, fault: Fault][] = [
  [
    'drops the tail of a long row',
    'smoke',
    'sum/edges/float32',
    ({ problem: { shape }, run }) => run({ shape: shape.map((n) => (n > 1024 ? n - 1 : n)) }),
  ],
  [
    'sums in one chain',
    'light',
    'sum/long/float32',
    ({ problem: { shape }, inputs: [x], out, run }) => {
      run();
      const row = floats(x).subarray(x.offset, x.offset + shape[0]);
      if (shape.length === 1) floats(out)[out.offset] = row.reduce((sum, value) => Math.fround(sum + value));
    },
  ],
  [
    'pads with zeros',
    'light',
    'max/signs/float32',
    ({ inputs: [x], run }) => run({}, [mapped(x, (value) => Math.max(value, 0))]),
  ],
  [
    'takes NaN for the lesser',
    'light',
    'maximum/special-values/float32',
    ({ inputs: [a, b], run }) => run({}, [mapped(a, (value) => (Number.isNaN(value) ? -9 : value)), b]),
  ],
  [
    'takes every operand to be dense',
    'smoke',
    'mul/views/float32',
    ({ problem: { accesses }, run }) =>
      run({
        accesses: accesses.map((access) => ({
          ...access,
          strides: access.strides.map((stride) => (stride === 2 ? 1 : stride)),
        })),
      }),
  ],
  [
    'clears out before it reads',
    'smoke',
    'mul/views/float32',
    ({ out, run }) => (floats(out).fill(0, out.offset, out.offset + 1), run()),
  ],
  ['keeps its first number', 'smoke', 'mul/scalars', staleScalars],
  ['keeps its first epsilon', 'smoke', 'layerNorm/scalars', staleScalars],
  ['keeps its first scale', 'smoke', 'attention/scalars', staleScalars],
  ['keeps its first alpha', 'smoke', 'matmul/scalars', staleScalars],
  [
    'has 20 bits of exp',
    'smoke',
    'exp/edges/float32',
    ({ inputs: [x], run }) => run({}, [mapped(x, (value) => value + 2 ** -19)]),
  ],
  [
    'takes silu for hardswish',
    'smoke',
    'activate/edges/float32',
    rewriting((step) => (step.op === 'activate' ? { ...step, activation: 'silu' } : step)),
  ],
  ['does not subtract the maximum', 'smoke', 'softmax/extremes/float32', ({ run }) => run({ steps: uncentredSoftmax })],
  [
    'takes the variance in one pass',
    'smoke',
    'layerNorm/extremes/float32',
    ({ run }) => run({ steps: layerNormWith(true) }),
  ],
  [
    'leaves its mean uncorrected',
    'smoke',
    'layerNorm/extremes/float32',
    ({ run }) => run({ steps: layerNormWith(false) }),
  ],
  ['leaves out epsilon', 'smoke', 'rmsNorm/extremes/float32', ({ inputs, run }) => run({}, inputs, [1e-12])],
  [
    'prefers the last of equals',
    'smoke',
    'argmax/ties/float32',
    ({ inputs: [x], run }) => run({}, [mapped(x, (value, index) => value + index * 1e-5)]),
  ],
  [
    'ranks −0 below 0',
    'smoke',
    'topK/ties/float32',
    ({ inputs: [x], run }) => run({}, [mapped(x, (value) => (Object.is(value, -0) ? -1e-45 : value))]),
  ],
  [
    'clamps its indices',
    'smoke',
    'gather/out-of-range/float32',
    ({ problem: { rows }, inputs: [table, indices], run }) => {
      const clamped = new Int32Array(indices.buffer.buffer).map((index) => Math.min(Math.max(index, 0), rows - 1));
      run({}, [table, { ...indices, buffer: new Uint8Array(clamped.buffer) }]);
    },
  ],
  ['never counts the padding', 'smoke', 'avgPool/edges/float32', ({ run }) => run({ countPadding: false })],
  [
    'counts cells past the padding',
    'smoke',
    'avgPool/geometry/float32',
    ({ problem: { axes }, run }) => run({ axes: axes.map((axis) => ({ ...axis, padAfter: 9 })) }),
  ],
  [
    'ignores dilation',
    'smoke',
    'maxPool/geometry/float32',
    ({ problem: { axes }, run }) => run({ axes: axes.map((axis) => ({ ...axis, dilation: 1 })) }),
  ],
  [
    'aligns the starts of a causal mask',
    'smoke',
    'attention/edges/float32',
    ({ problem: { causal, keys, queries }, run }) => run(causal ? { keys: Math.min(keys, queries) } : {}),
  ],
  [
    'gives every head the first keys',
    'smoke',
    'attention/edges/float32',
    ({ problem: { k }, run }) => run({ k: { ...k, headStride: 0 } }),
  ],
  [
    'keeps 11 bits of the queries',
    'smoke',
    'attention/edges/float32',
    ({ inputs: [q, ...rest], run }) => run({}, [mapped(q, (value) => Math.round(value * 512) / 512), ...rest]),
  ],
  [
    'gives NaN for a query that sees nothing',
    'smoke',
    'attention/masks/float32',
    ({ out, run }) => (run(), floats(out).set(floats(out).map((value) => value || NaN))),
  ],
  [
    'lets hidden keys through',
    'smoke',
    'attention/masks/float32',
    ({ problem: { keys }, inputs: [, k], run }) =>
      run(
        floats(k)
          .subarray(k.offset, k.offset + 8 * keys)
          .some(Number.isNaN)
          ? { mask: undefined }
          : {},
      ),
  ],
  [
    'turns the wrong way',
    'smoke',
    'rope/edges/float32',
    ({ inputs: [x, cos, sin], run }) => run({}, [x, cos, mapped(sin, (value) => -value)]),
  ],
];

test.each(faults)('a kernel that %s fails at effort %s in %s', async (_, effort, pattern, fault) => {
  const [{ run }] = only(conformanceCases({ revision: 'latest', effort }), [pattern]);
  const isChosen = !pattern.includes('/edges/');
  await run(deviceWith((launch) => launch.run(), isChosen));
  await expect(run(deviceWith(fault, isChosen))).rejects.toMatchObject({ name: 'ConformanceFailure' });
});
