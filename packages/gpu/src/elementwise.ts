// copy, cast and add: one kernel, in which each thread makes one vector of the result.
//
// An element that takes several loads gets an extra, innermost axis: the two parts of a complex number, or the 32-bit
// words of anything that is only copied. So a device moves every dtype, even those that it cannot compute in.
import { byteWidth, dtypes as allDTypes, WarpweftError, type DType } from '@warpweft/dtype';
import { partsOf } from '@warpweft/dtype/internal';
import { createLaunch, index } from '@warpweft/kernel-ir';
import type { Argument, Bound, KernelBuilder, Launch, Value } from '@warpweft/kernel-ir';
import type { AddDescriptor, CopyDescriptor, ElementwiseOperand } from '@warpweft/tensor/backend';

import { accessOf, specOf, type AccessSpec, type Alignment } from './addressing/access.js';
import { Counter, countOf } from './addressing/affine.js';
import { Accessor } from './addressing/accessor.js';
import { range } from './addressing/ranges.js';
import { encodeElement, mixesWideIntegerAndFloat, valueTypeOf } from './numerics/elements.js';
import type { Candidate } from './planning/candidate.js';
import { checkSupported, type GpuTarget } from './planning/target.js';

const THREADS = 128;

/** An element as `count` values of `dtype`. */
interface Units {
  readonly dtype: DType;
  readonly count: number;
}

interface ElementwiseSpec {
  readonly inputs: readonly AccessSpec[];
  readonly out: AccessSpec;
  /** Units in all. */
  readonly length: Argument;
  readonly unitsPerElement: number;
  /** For each input, whether to change the sign of each element's last unit. */
  readonly conjugates: readonly boolean[];
}

function wordsOf(dtype: DType): Units {
  const width = byteWidth(dtype);
  return width < 4 ? { dtype: width === 1 ? 'uint8' : 'uint16', count: 1 } : { dtype: 'uint32', count: width / 4 };
}

function numbersOf(dtype: DType): Units {
  return partsOf(dtype) === 1
    ? { dtype, count: 1 }
    : { dtype: dtype === 'complex64' ? 'float32' : 'float64', count: 2 };
}

export function elementwiseCandidates(descriptor: CopyDescriptor | AddDescriptor, target: GpuTarget): Candidate[] {
  const { shape, out } = descriptor;
  const inputs = descriptor.op === 'add' ? [descriptor.a, descriptor.b] : [descriptor.source];
  const from = inputs[0].dtype;
  const op = descriptor.op === 'copy' && from !== out.dtype ? 'cast' : descriptor.op;
  if (op !== 'copy') checkConvertible(op, from, out.dtype, target);
  const operands = { inputs: inputs.map(({ dtype }) => dtype), outputs: [out.dtype] };
  const name = op === 'cast' ? `cast_${from}_${out.dtype}` : `${op}_${from}`;
  return [
    {
      name,
      order: 'sequential',
      operands,
      launches: (isAligned) => [launchElementwise(op, shape, inputs, out, isAligned)],
    },
  ];
}

function checkConvertible(op: string, from: DType, to: DType, target: GpuTarget): void {
  const supported = allDTypes.filter((dtype) => target.hasFloat64 || valueTypeOf(dtype) !== 'f64');
  for (const dtype of [from, to]) checkSupported(op, dtype, supported, target);
  if (target.hasInt64 || !mixesWideIntegerAndFloat(from, to)) return;
  const problem = `${target.backend} cannot convert ${from} to ${to}; it converts 64-bit integers to and from other integers only`;
  throw new WarpweftError('UNSUPPORTED_DTYPE', `${op}: ${problem}`);
}

function launchElementwise(
  op: string,
  shape: readonly number[],
  inputs: readonly ElementwiseOperand[],
  out: ElementwiseOperand,
  isAligned: Alignment,
): Launch {
  const unitsOf = op === 'copy' ? wordsOf : numbersOf;
  const unitsPerElement = unitsOf(out.dtype).count;
  const counters = [...shape, unitsPerElement].map((size) => new Counter(size));
  // A real number cast to a complex one has one unit where the result has two. The second is absent, and loads as 0.
  const describe = (operand: ElementwiseOperand, slot: number): AccessSpec => {
    const { dtype, count } = unitsOf(operand.dtype);
    const tensor = {
      slot,
      dtype,
      shape: [...shape, count],
      strides: [...operand.strides.map((stride) => stride * count), 1],
    };
    return specOf(accessOf(tensor, counters, [counters]), {
      writable: slot === inputs.length,
      vectors: { along: 0, isAligned },
    });
  };
  const conjugates = inputs.map(({ conjugate }) => conjugate);
  const length = countOf(counters);
  const spec: ElementwiseSpec = {
    inputs: inputs.map(describe),
    out: describe(out, inputs.length),
    length: index(length),
    unitsPerElement: conjugates.includes(true) ? unitsPerElement : 1,
    conjugates,
  };
  const blocks = Math.ceil(length / spec.out.vector / THREADS);
  return createLaunch({ name: op, threads: THREADS, blocks, spec, emit: emitElementwise });
}

function emitElementwise(k: KernelBuilder, spec: Bound<ElementwiseSpec>): void {
  const out = new Accessor(k, spec.out);
  const first = k.let('first', k.globalThread.mul(out.vector));
  k.returnIf(first.ge(spec.length));
  const terms = spec.inputs.map((access, input) => {
    const operand = new Accessor(k, access);
    const vector = operand.vectorAlong(0, out.vector);
    const values = range(out.vector, vector).flatMap((next) =>
      operand.load(operand.at(0, first.add(next), operand.origin), vector),
    );
    return spec.conjugates[input]
      ? values.map((value, next) => conjugated(value, first.add(next), spec.unitsPerElement))
      : values;
  });
  const results = range(out.vector).map((next) =>
    terms.map((values) => values[next]).reduce((sum, term) => sum.add(term)),
  );
  out.storeRaw(
    out.at(0, first, out.origin),
    results.map((result) => encodeElement(k, result, out.dtype)),
  );
}

/** The last unit of a complex number is its imaginary part, or the word that holds that part's sign. */
function conjugated(value: Value, unit: Value, unitsPerElement: number): Value {
  const isLast = unit.rem(unitsPerElement).eq(unitsPerElement - 1);
  return isLast.select(value.type === 'u32' ? value.xor(0x80000000) : value.neg(), value);
}
