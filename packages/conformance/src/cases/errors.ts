// Refusals: each has its code, changes nothing, and leaves the device usable.
import { col2im, conv1d, conv2d, convInputGrad, convTranspose1d, im2col } from '@warpweft/conv';
import { dtypes, type DType, type ErrorCode } from '@warpweft/dtype';
import { matmul, planMatmul } from '@warpweft/gemm';
import { add, type Device, type Tensor } from '@warpweft/tensor';
import { call, Layout, Operation } from '@warpweft/tensor/internal';

import { convFamily } from '../families/conv.js';
import { matmulFamily } from '../families/matmul.js';
import { expectError, expectValues } from '../harness/assertions.js';
import { each, type Context, type NamedCheck } from '../harness/case.js';
import { planProblem } from '../harness/problem.js';
import { operationNames, type OperationName } from '../harness/profile.js';

/** Asks the device for the least that shows whether the operation takes the dtype. */
export function attempt(device: Device, operation: OperationName, dtype: DType): void {
  if (operation === 'add' || operation === 'cast') {
    // With no elements they are planned, and not run.
    const empty = device.zeros([0], { dtype: operation === 'add' || dtype === 'float32' ? dtype : 'float32' });
    (operation === 'add' ? add(empty, empty) : empty.cast(dtype)).dispose();
    return empty.dispose();
  }
  const [probe] = (operation === 'matmul' ? matmulFamily : convFamily(operation)).probes;
  planProblem(device, probe.problem(dtype, probe.sizes));
}

async function checkUnsupported({ device, profile }: Context, operation: OperationName): Promise<void> {
  for (const dtype of dtypes.filter((dtype) => !profile.dtypes[operation].includes(dtype))) {
    await expectError('UNSUPPORTED_DTYPE', `${operation} in ${dtype}`, () => attempt(device, operation, dtype));
  }
}

type Refusal = readonly [code: ErrorCode, what: string, action: () => unknown];

function refusalsOf(device: Device, out: Tensor): Refusal[] {
  const zeros = (shape: number[], dtype: DType = 'float32'): Tensor => device.zeros(shape, { dtype });
  const [a, b, signal, taps] = [zeros([2, 3]), zeros([3, 2]), zeros([1, 2, 4]), zeros([2, 2, 3])];
  const image = out.unsqueeze(0);
  return [
    ['SHAPE_MISMATCH', 'inner sizes that differ', () => matmul(a, a, { out })],
    ['SHAPE_MISMATCH', 'a bias of the wrong length', () => matmul(a, b, { bias: zeros([3]), out })],
    ['SHAPE_MISMATCH', 'an out of the wrong shape', () => matmul(b, a, { out })],
    ['SHAPE_MISMATCH', 'too few values', () => out.write([1, 2, 3])],
    ['SHAPE_MISMATCH', 'groups that do not divide', () => conv1d(signal, taps, { groups: 3, out: image })],
    ['SHAPE_MISMATCH', 'the wrong rank', () => conv2d(signal, taps)],
    [
      'SHAPE_MISMATCH',
      'a gradient of the wrong shape',
      () => convInputGrad(signal, taps, { inputShape: [1, 2, 2], out: image }),
    ],
    ['SHAPE_MISMATCH', 'columns of the wrong shape', () => col2im(signal, { size: 2, kernel: 1, out: image })],
    ['DTYPE_MISMATCH', 'operands of two dtypes', () => matmul(a, zeros([3, 2], 'float16'), { out })],
    ['UNSUPPORTED_DTYPE', 'an outDType that is not allowed', () => matmul(a, b, { outDType: 'int32' })],
    ['INVALID_ARGUMENT', 'an out that is an operand', () => matmul(out, zeros([2, 2]), { out })],
    ['INVALID_ARGUMENT', 'an addend that is out transposed', () => matmul(a, b, { addend: out.transpose(), out })],
    [
      'INVALID_ARGUMENT',
      'an out that overlaps itself',
      () => matmul(a, b, { out: out.slice(0, 1).broadcastTo([2, 2]) }),
    ],
    [
      'INVALID_ARGUMENT',
      'a constant out',
      () =>
        matmul(a, b, {
          out: device.tensor(
            [
              [1, 2],
              [3, 4],
            ],
            { constant: true },
          ),
        }),
    ],
    ['INVALID_ARGUMENT', 'a copy onto its own transpose', () => out.copy({ out: out.transpose() })],
    ['INVALID_ARGUMENT', 'beta without an addend', () => matmul(a, b, { beta: 2, out })],
    ['INVALID_ARGUMENT', 'an unknown option', () => matmul(a, b, { out, activate: 'relu' } as object)],
    [
      'INVALID_ARGUMENT',
      'a plan run on other strides',
      () => planMatmul(device, { a, b }).run({ a, b: a.transpose(), out }),
    ],
    ['INVALID_ARGUMENT', 'a stride of 0', () => im2col(signal, { kernel: 2, stride: 0 })],
    ['INVALID_ARGUMENT', 'too much outputPadding', () => convTranspose1d(signal, taps, { outputPadding: 1 })],
  ];
}

async function checkRefusals({ device }: Context): Promise<void> {
  const out = device.tensor([
    [1, 2],
    [3, 4],
  ]);
  for (const [code, what, action] of refusalsOf(device, out)) await expectError(code, what, action);
  await expectValues(out, [1, 2, 3, 4], 'out after the refusals');
  await expectValues(matmul(out, out), [7, 10, 15, 22], 'the next product');
}

/** As a contract package of a later release would ask for one. */
async function checkUnknownOperation({ device }: Context): Promise<void> {
  const request = { accumulation: 'fast', maxWorkspaceBytes: Infinity } as const;
  const operation = new Operation({
    name: 'unheardOf',
    required: ['input'],
    optional: [],
    inPlace: [],
    options: [],
    describe: () => ({
      descriptor: { op: 'unheardOf', request },
      out: new Layout('float32', [1]),
      accumulator: 'float32',
      portable: false,
    }),
  });
  await expectError('INVALID_ARGUMENT', 'an unknown operation', () => call(operation, [device.zeros([1])], undefined));
}

export const errorCases: readonly NamedCheck[] = [
  ['errors/refusals', checkRefusals],
  ['errors/unknown-operation', checkUnknownOperation],
  ...each(
    'errors/unsupported-dtypes',
    operationNames.filter((name) => name !== 'cast'),
    checkUnsupported,
  ),
];
