// The suite is worth what it catches. Each backend here is the reference with a second kernel that has one fault.
import type { ConvDescriptor } from '@warpweft/conv';
import type { MatmulDescriptor } from '@warpweft/gemm';
import { createDevice, type Descriptor } from '@warpweft/tensor/backend';
import { only } from '@warpweft/tooling/conformance';
import { expect, test } from 'vitest';

import { referenceBackend } from '../dist/device/reference-device.js';
import { conformanceCases, type Effort } from '../dist/index.js';
import { floats, mapped, type Bound } from './bindings.js';

type Problem = MatmulDescriptor & Omit<ConvDescriptor, 'op' | 'addend'>;

interface Launch {
  problem: Problem;
  inputs: Bound[];
  out: Bound;
  /** Runs the reference, on a changed problem or other inputs if given. */
  run(change?: Partial<Problem>, inputs?: Bound[]): void;
}

const tile = { blockM: 24, blockN: 40, blockK: 32, threadM: 6, threadN: 8 };

/** The faulty kernel is chosen only from 700 rows on; below that it has to be forced. */
function deviceWith(fault: (launch: Launch) => void) {
  const backend = referenceBackend();
  const plan = (descriptor: Descriptor) => {
    const [problem, plain] = [descriptor as Problem, backend.plan(descriptor)];
    if (descriptor.op === 'copy') return plain;
    const candidates = ['faulty', plain.name];
    const isFaulty = descriptor.request.sku ? descriptor.request.sku === 'faulty' : problem.m >= 700;
    const run = (inputs: Bound[], out: Bound) =>
      fault({
        problem,
        inputs,
        out,
        run: (change, others = inputs) => {
          const changed = { ...problem, ...change };
          backend.plan(changed).run(others, out, { scalars: [changed.epilogue.alpha, changed.epilogue.beta] });
        },
      });
    return isFaulty
      ? { ...plain, name: 'faulty', tile, candidates, takesScalars: false, run }
      : { ...plain, candidates };
  };
  return createDevice({ ...backend, plan } as typeof backend);
}

const packed = new WeakMap<Uint8Array, Bound>();

const faults: [what: string, effort: Effort, filter: string, fault: (launch: Launch) => void][] = [
  [
    'leaves out the rows past its first block',
    'smoke',
    'matmul/edges/float32',
    ({ problem, run }) => run({ m: Math.min(problem.m, tile.blockM) }),
  ],
  [
    'drops the last term of a deep sum',
    'smoke',
    'matmul/edges/int8',
    ({ problem: { k }, run }) => run({ k: k > 4 * tile.blockK ? k - 1 : k }),
  ],
  [
    'is wrong for one remainder of its columns',
    'standard',
    'matmul/edges/float32',
    ({ problem: { n }, run }) => run({ n: n % 8 === 5 ? n - 1 : n }),
  ],
  [
    'is wrong exactly where it is first chosen',
    'light',
    'matmul/thresholds/float32',
    ({ problem: { m }, run }) => run({ m: m === 700 ? 699 : m }),
  ],
  [
    'writes before out',
    'smoke',
    'matmul/edges/float32',
    ({ out, run }) => (run(), floats(out).fill(0, out.offset - 1, out.offset)),
  ],
  [
    'changes an input',
    'smoke',
    'matmul/edges/float32',
    ({ inputs: [a], run }) => (run(), floats(a).fill(0, a.offset, a.offset + 1)),
  ],
  [
    'multiplies with 11 bits',
    'smoke',
    'matmul/edges/float32',
    ({ inputs: [a, b], run }) => run({}, [mapped(a, (x) => Math.round(x * 2048) / 2048), b]),
  ],
  [
    'reads out',
    'smoke',
    'matmul/edges/float32',
    ({ problem, inputs: [a, b], out, run }) =>
      run({ addend: problem.out, epilogue: { ...problem.epilogue, beta: 1e-30 } }, [a, b, out]),
  ],
  [
    'rounds each product of a sequential sum',
    'smoke',
    'matmul/sequential/float32',
    ({ problem: { m, n, k, a, b, out: result }, inputs: [left, right], out }) => {
      for (let index = 0; index < m * n; index++) {
        const [i, j] = [Math.floor(index / n), index % n];
        let sum = 0;
        for (let t = 0; t < k; t++) {
          sum = Math.fround(
            sum +
              Math.fround(
                floats(left)[left.offset + i * a.rowStride + t] * floats(right)[right.offset + t * b.rowStride + j],
              ),
          );
        }
        floats(out)[out.offset + i * result.rowStride + j] = sum;
      }
    },
  ],
  [
    'takes every b to have dense rows',
    'light',
    'matmul/views/float32',
    ({ problem: { b }, run }) => run({ b: { ...b, columnStride: Math.min(b.columnStride, 1) } }),
  ],
  [
    'ignores conjugation',
    'standard',
    'matmul/views/complex64',
    ({ problem, run }) => run({ b: { ...problem.b, conjugate: false } }),
  ],
  [
    'approximates gelu',
    'light',
    'matmul/epilogue/float32',
    ({ problem: { epilogue }, run }) =>
      run(epilogue.activation === 'gelu' ? { epilogue: { ...epilogue, activation: 'gelu_tanh' } } : {}),
  ],
  [
    'keeps one packed constant per buffer',
    'light',
    'matmul/reuse',
    ({ problem, inputs: [a, b], run }) => {
      if (problem.b.constant && !packed.has(b.buffer)) packed.set(b.buffer, b);
      run({}, [a, packed.get(b.buffer) ?? b]);
    },
  ],
  [
    'takes NaN for zero',
    'smoke',
    'conv/special-values/float32',
    ({ inputs: [image, weight], run }) => run({}, [mapped(image, (x) => x || 0), weight]),
  ],
  [
    'pads one cell too few',
    'smoke',
    'convTranspose/edges/float32',
    ({ problem: { axes }, run }) =>
      run({ axes: axes.map((axis) => ({ ...axis, padBefore: Math.max(axis.padBefore - 1, 0) })) }),
  ],
];

test.each(faults)('a kernel that %s fails at effort %s in %s', async (_, effort, filter, fault) => {
  const [{ run }] = only(conformanceCases({ effort }), [filter]);
  await run(deviceWith((launch) => launch.run()));
  await expect(run(deviceWith(fault))).rejects.toMatchObject({
    name: 'ConformanceFailure',
    message: expect.stringMatching(/faulty|was changed/),
  });
});

test('a device fails if it runs a dtype that its profile leaves out', async () => {
  const [{ run }] = conformanceCases({ dtypes: { matmul: ['float32'] } }, { filter: 'unsupported-dtypes/matmul' });
  await expect(run(createDevice(referenceBackend()))).rejects.toThrow(/matmul in float64: expected UNSUPPORTED_DTYPE/);
});
