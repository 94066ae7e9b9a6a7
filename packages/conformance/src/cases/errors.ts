// Refusals: each has its code, changes nothing, and leaves the device usable.
import { col2im, conv1d, conv2d, convInputGrad, convTranspose1d, im2col } from '@warpweft/conv';
import { dtypes, type DType } from '@warpweft/dtype';
import { matmul, planMatmul } from '@warpweft/gemm';
import { type Device, type Tensor } from '@warpweft/tensor';
import { call, Layout, Operation } from '@warpweft/tensor/internal';

import { referenceDevice } from '../device/reference-device.js';
import { expectError, expectValues } from '../harness/assertions.js';
import { inFloat32, type Check, type Context, type NamedCheck } from '../harness/case.js';
import type { FullProfile } from '../harness/effort.js';
import { argumentsOf, choiceOf, zerosLike } from '../harness/planning.js';
import type { OperandDescription } from '../harness/problem.js';
import { callOperation, hasEpilogue, type OperationRecord, type Refusal } from '../harness/record.js';
import { sizeOf } from '../reference/host-array.js';

/** Asks the device for the least that shows whether the operation takes the dtype. Runs nothing. */
export function attempt(device: Device, { probes: [probe] }: OperationRecord, dtype: DType): void {
  choiceOf(device, probe.problem(dtype, probe.sizes));
}

export function unsupportedCases(profile: FullProfile, record: OperationRecord): NamedCheck[] {
  const { name } = record;
  const check: Check = async ({ device }) => {
    for (const dtype of dtypes.filter((dtype) => !profile.dtypes[name].includes(dtype)))
      await expectError('UNSUPPORTED_DTYPE', `${name} in ${dtype}`, () => attempt(device, record, dtype));
  };
  return [[`errors/unsupported-dtypes/${name}`, check]];
}

/** The mistakes that any call can have, and the record's own. */
function commonRefusals(device: Device, other: Device, record: OperationRecord): Refusal[] {
  const [probe] = record.probes;
  const problem = probe.problem('float32', probe.sizes);
  const given = argumentsOf(problem, (operand) => zerosLike(device, operand));
  const [[first, input]] = Object.entries(problem.inputs);
  const changed = (change: object) => () => callOperation(record, { ...given, ...change });
  const withOut = (change: Partial<OperandDescription>, on = device): (() => unknown) =>
    changed({ out: zerosLike(on, { ...problem.out, ...change }) });
  const disposed = zerosLike(device, input);
  disposed.dispose();
  const refusals: Refusal[] = [
    ['INVALID_ARGUMENT', 'an operand that is no tensor', changed({ [first]: 'text' })],
    ['DISPOSED', 'a disposed operand', changed({ [first]: disposed })],
    ...(record.refusals?.((shape, dtype = 'float32') => device.zeros(shape, { dtype: dtype as 'float32' })) ?? []),
  ];
  if (record.lacksOut) return refusals;

  const [inputSize, outSize] = [sizeOf(input.shape), sizeOf(problem.out.shape)];
  const shared = device.zeros([inputSize + outSize]);
  const overlapping = {
    [first]: shared.slice(0, 0, inputSize).reshape(input.shape),
    out: shared.slice(0, 1, 1 + outSize).reshape(problem.out.shape),
  };
  return [
    ...refusals,
    ['INVALID_ARGUMENT', 'an unknown option', changed({ unheardOf: 1 })],
    ['SHAPE_MISMATCH', 'an out of the wrong shape', withOut({ shape: problem.out.shape.map((size) => size + 1) })],
    [
      hasEpilogue(record) ? 'UNSUPPORTED_DTYPE' : 'DTYPE_MISMATCH',
      'an out of the wrong dtype',
      withOut({ dtype: 'float64' }),
    ],
    ['DEVICE_MISMATCH', 'an out on another device', withOut({}, other)],
    ['INVALID_ARGUMENT', 'a constant out', withOut({ constant: true })],
    ['INVALID_ARGUMENT', 'an out that overlaps itself', withOut({ repeats: [0, -1] })],
    ...(problem.out.dtype === 'float32'
      ? [['INVALID_ARGUMENT', `an out that overlaps ${first}`, changed(overlapping)] as const]
      : []),
  ];
}

export function refusalCases(profile: FullProfile, record: OperationRecord): NamedCheck[] {
  return inFloat32(profile, record, 'errors', async ({ device }) => {
    for (const [code, what, action] of commonRefusals(device, referenceDevice(), record))
      await expectError(code, what, action);
  });
}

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
    ['DTYPE_MISMATCH', 'a cast into another dtype', () => out.cast('float16', { out } as object)],
    ['SHAPE_MISMATCH', 'a cast into another shape', () => a.cast('float32', { out } as object)],
    ['DTYPE_MISMATCH', 'operands of two dtypes', () => matmul(a, zeros([3, 2], 'float16'), { out })],
    ['UNSUPPORTED_DTYPE', 'an outDType that is not allowed', () => matmul(a, b, { outDType: 'int32' })],
    ['INVALID_ARGUMENT', 'an out that is an operand', () => matmul(out, zeros([2, 2]), { out })],
    ['INVALID_ARGUMENT', 'an addend that is out transposed', () => matmul(a, b, { addend: out.transpose(), out })],
    ['INVALID_ARGUMENT', 'a copy onto its own transpose', () => out.copy({ out: out.transpose() })],
    ['INVALID_ARGUMENT', 'beta without an addend', () => matmul(a, b, { beta: 2, out })],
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
];
