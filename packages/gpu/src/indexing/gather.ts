// Rows of a table. As in a copy, only words move, and each thread makes one vector of the result.
import { byteWidth } from '@warpweft/dtype';
import { partsOf } from '@warpweft/dtype/internal';
import { constant, createLaunch, index, scalar } from '@warpweft/kernel-ir';
import type { Argument, Bound, KernelBuilder, Launch } from '@warpweft/kernel-ir';
import type { GatherDescriptor } from '@warpweft/ops/internal';
import type { ElementwiseOperand } from '@warpweft/tensor/backend';

import { accessOf, specOf, type AccessSpec, type Alignment } from '../addressing/access.js';
import { Accessor } from '../addressing/accessor.js';
import { Counter, countOf } from '../addressing/affine.js';
import { range } from '../addressing/ranges.js';
import type { Candidate } from '../planning/candidate.js';
import { wordsOf } from '../rows/problem.js';

const THREADS = 128;

/** The flat indices. */
const [ROW, WORD] = [0, 1];

/** The slots. */
const [TABLE, INDICES, OUT] = [0, 1, 2];

interface GatherSpec {
  readonly table: AccessSpec;
  readonly indices: AccessSpec;
  readonly out: AccessSpec;
  /** At most 2³¹, so that a negative index, taken as unsigned, is not below it. */
  readonly tableRows: Argument;
  /** The words in one row, and in the whole result. */
  readonly rowWords: Argument;
  readonly words: Argument;
  /** The words of the element that an index out of range gives. */
  readonly missing: readonly number[];
  readonly conjugates: boolean;
}

export function gatherCandidates(descriptor: GatherDescriptor): Candidate[] {
  const { dtype } = descriptor.table;
  const operands = { inputs: [dtype, 'int32' as const], outputs: [dtype] };
  const launches = (isAligned: Alignment): Launch[] => [launchGather(descriptor, isAligned)];
  return [{ name: `gather_${dtype}`, order: 'sequential', operands, launches }];
}

function launchGather(descriptor: GatherDescriptor, isAligned: Alignment): Launch {
  const { rows, indexShape, rowShape, table, indices, out, missing } = descriptor;
  const { dtype, count } = wordsOf(table.dtype);
  const [picks, within] = [indexShape, [...rowShape, count]].map((shape) => shape.map((size) => new Counter(size)));
  const wordsIn = (operand: ElementwiseOperand, slot: number, outer: readonly Counter[]): AccessSpec => {
    const counters = [...outer, ...within];
    const strides = [...operand.strides.map((stride) => stride * count), 1];
    const access = accessOf({ slot, dtype, shape: counters.map(({ size }) => size), strides }, counters, [
      outer,
      within,
    ]);
    return specOf(access, { writable: slot === OUT, vectors: { along: WORD, isAligned } });
  };
  const [words, wordBytes] = [countOf(picks) * countOf(within), byteWidth(dtype)];
  const spec: GatherSpec = {
    table: wordsIn(table, TABLE, [new Counter(rows)]),
    indices: specOf(accessOf({ ...indices, slot: INDICES, shape: indexShape }, picks, [picks])),
    out: wordsIn(out, OUT, picks),
    tableRows: scalar('u32', Math.min(rows, 2 ** 31)),
    rowWords: index(countOf(within)),
    words: index(words),
    missing: range(missing.length, wordBytes).map((first) =>
      missing.slice(first, first + wordBytes).reduceRight((word, byte) => word * 256 + byte),
    ),
    conjugates: table.conjugate && partsOf(table.dtype) === 2,
  };
  const blocks = Math.ceil(words / spec.out.vector / THREADS);
  return createLaunch({ name: 'gather', threads: THREADS, blocks, spec, emit: emitGather });
}

function emitGather(k: KernelBuilder, spec: Bound<GatherSpec>): void {
  const { missing, conjugates } = spec;
  const [table, indices, out] = [spec.table, spec.indices, spec.out].map((access) => new Accessor(k, access));
  const flat = k.let('flat', k.globalThread.mul(out.vector));
  k.returnIf(flat.ge(spec.words));
  const pick = k.let('pick', flat.div(spec.rowWords));
  const first = k.let('first', flat.sub(pick.mul(spec.rowWords)));

  const row = k.let('row', indices.load(indices.at(ROW, pick, indices.origin))[0].reinterpret('u32'));
  const isInRange = k.let('isInRange', row.lt(spec.tableRows));
  // No address is ever made from an index that is out of range.
  const start = table.at(ROW, isInRange.select(row, 0), table.origin);
  const vector = table.vectorAlong(WORD, out.vector);
  const loaded = range(out.vector, vector).flatMap((next) =>
    table.loadRaw(table.at(WORD, first.add(next), start), vector, isInRange),
  );
  const words = loaded.map((word, next) => {
    const part = k.let('part', first.add(next).rem(missing.length));
    const fallback = missing
      .map((bits) => constant('u32', bits))
      .reduce((others, bits, position) => part.eq(position).select(bits, others));
    // The last word of a complex number holds the sign of its imaginary part.
    const found = conjugates ? part.eq(missing.length - 1).select(word.xor(0x80000000), word) : word;
    return isInRange.select(found, fallback);
  });
  out.storeRaw(out.at(WORD, first, out.at(ROW, pick, out.origin)), words);
}
