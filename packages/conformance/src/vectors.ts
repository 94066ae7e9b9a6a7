// Test vectors: calls with results that other software computed, since kernel and reference can share a mistake.
import { byteWidth, encode, type DType, type Scalar } from '@warpweft/dtype';
import { isDType, isIntegral, partsOf, printable, show } from '@warpweft/dtype/internal';
import type { Device, Tensor } from '@warpweft/tensor';
import { invalidArgument } from '@warpweft/tensor/internal';

import { expectEqual, expectTrue, explaining, fail } from './harness/assertions.js';
import type { FullProfile } from './harness/effort.js';
import { callOperation, nameOperands, planOperation } from './harness/record.js';
import { operations, type OperationName } from './operations/index.js';
import { completeProfile, type Profile } from './profile.js';
import type { ConformanceCase } from './suite.js';

export interface VectorTensor {
  readonly dtype: DType;
  readonly shape: readonly number[];
  /** Row-major. Text stands for what JSON's numbers cannot: 64-bit integers, `NaN` and `Infinity`. */
  readonly data: readonly (number | string)[];
  /** Applied in order; each is a method of Tensor and its arguments. */
  readonly views?: readonly (readonly [method: string, ...parameters: unknown[]])[];
}

/** `op(...args, options)` has the expected shape, and lies within `ulp` units in the last place of the expected data. */
export interface Vector {
  readonly name: string;
  /** The name of an exported function, or `cast`. */
  readonly op: string;
  readonly args: readonly VectorTensor[];
  /** Some may be tensors, as `bias` is. */
  readonly options: Readonly<Record<string, unknown>>;
  /** Of `topK`, the indices. */
  readonly expected: VectorTensor;
  readonly ulp: number;
  /** The revision of the contract that it needs; 1 by default. */
  readonly revision?: number;
}

const VIEW_METHODS = [
  'transpose',
  'permute',
  'reshape',
  'squeeze',
  'unsqueeze',
  'slice',
  'broadcastTo',
  'conj',
] as const;

function valuesOf({ dtype, data }: VectorTensor): (number | bigint)[] {
  return data.map((value) => (isIntegral(dtype) ? BigInt(value) : Number(value)));
}

function upload(device: Device, given: VectorTensor): Tensor {
  return (given.views ?? []).reduce<Tensor>(
    (tensor, [name, ...parameters]) => {
      const method = VIEW_METHODS.find((known) => known === name);
      if (!method) throw invalidArgument('vectorCases', `${show(name)} is not one of ${VIEW_METHODS.join(', ')}`);
      return Reflect.apply(tensor[method].bind(tensor), undefined, parameters) as Tensor;
    },
    device.tensor(valuesOf(given), { shape: given.shape, dtype: given.dtype }),
  );
}

/** Counts the numbers of a float dtype upward from zero, so that neighbours differ by 1. */
function ordinalOf(value: number, dtype: DType): bigint {
  const part = partsOf(dtype) === 1 ? dtype : byteWidth(dtype) === 8 ? 'float32' : 'float64';
  const magnitude = encode([Math.abs(value)], part).reduceRight((bits, byte) => (bits << 8n) | BigInt(byte), 0n);
  return value < 0 ? -magnitude : magnitude;
}

function isWithinUlp(actual: Scalar, wanted: Scalar, dtype: DType, ulp: number): boolean {
  if (String(actual) === String(wanted)) return true;
  if (ulp === 0 || isIntegral(dtype) || ![actual, wanted].every(Number.isFinite)) return false;
  return Math.abs(Number(ordinalOf(Number(actual), dtype) - ordinalOf(Number(wanted), dtype))) <= ulp;
}

async function expectVector(result: Tensor, { expected, ulp }: Vector): Promise<void> {
  expectEqual([result.dtype, result.shape], [expected.dtype, expected.shape], "the result's dtype and shape");
  const [actual, wanted] = [await result.read(), valuesOf(expected)];
  expectTrue(actual.length === wanted.length, 'the expected data fills its shape');
  wanted.forEach((value, index) => {
    if (isWithinUlp(actual[index], value, result.dtype, ulp)) return;
    fail(`value ${index} is ${actual[index]}, more than ${ulp} ulp from ${value}`);
  });
}

function operationOf({ op }: Pick<Vector, 'op'>): OperationName {
  return op.replace(/[123]d$/, '') as OperationName;
}

/** Every candidate runs, but Winograd's only where the vector leaves room for its error. */
async function checkVector(device: Device, vector: Vector): Promise<void> {
  const { args, ulp } = vector;
  const record = operations[operationOf(vector)];
  const options = Object.entries(vector.options).map(([key, value]): [string, unknown] => [
    key,
    isVectorTensor(value as VectorTensor) ? upload(device, value as VectorTensor) : value,
  ]);
  const inputs = args.map((argument) => upload(device, argument));
  const given = { ...nameOperands(record.parameters, inputs), ...Object.fromEntries(options) };
  const run = async (extra: object): Promise<void> =>
    expectVector([await callOperation(record, { ...given, ...extra })].flat().at(-1) as Tensor, vector);
  if (!record.plan) return run({});

  const plan = planOperation(record, device, given);
  for (const sku of plan.candidates) {
    const isDue = !sku.includes('winograd') || (sku === plan.sku.name && ulp > 0);
    if (isDue)
      await explaining(
        () => sku,
        () => run({ sku }),
      );
  }
}

export function casesOfVectors(vectors: readonly Vector[], { dtypes, revision }: FullProfile): ConformanceCase[] {
  const isSupported = (vector: Vector): boolean => {
    const supported = dtypes[operationOf(vector)];
    return (
      (vector.revision ?? 1) <= revision &&
      supported.includes(vector.args[0].dtype) &&
      (vector.op !== 'cast' || supported.includes(vector.expected.dtype))
    );
  };
  return vectors
    .filter(isSupported)
    .map((vector) => ({ name: `vectors/${printable(vector.name)}`, run: (device) => checkVector(device, vector) }));
}

function isVectorTensor(tensor: Partial<VectorTensor> | undefined): boolean {
  if (!isDType(tensor?.dtype) || !Array.isArray(tensor.shape) || !Array.isArray(tensor.data)) return false;
  return (
    !isIntegral(tensor.dtype) || tensor.data.every((value) => Number.isInteger(value) || /^-?\d+$/.test(String(value)))
  );
}

function isVector(vector: Partial<Vector> | null): boolean {
  const { name, op, args, options, expected, ulp } = vector ?? {};
  const isKnown = typeof op === 'string' && Object.hasOwn(operations, operationOf({ op }));
  const hasTensors = Array.isArray(args) && args.length > 0 && args.every(isVectorTensor) && isVectorTensor(expected);
  return typeof name === 'string' && isKnown && hasTensors && Boolean(options) && typeof ulp === 'number';
}

/** Cases from a parsed file of the form `{ cases: Vector[] }`, but for dtypes that the profile lacks. */
export function vectorCases(file: unknown, profile?: Profile): ConformanceCase[] {
  const full = completeProfile(profile);
  const vectors = (file as { cases?: unknown } | null | undefined)?.cases;
  if (!Array.isArray(vectors)) throw invalidArgument('vectorCases', `expected { cases: [...] }, got ${show(file)}`);
  for (const vector of vectors as (Partial<Vector> | null)[]) {
    if (isVector(vector)) continue;
    throw invalidArgument(
      'vectorCases',
      `case ${show(vector?.name)} needs a name, a known op, args, options, expected and ulp`,
    );
  }
  return casesOfVectors(vectors as Vector[], full);
}
