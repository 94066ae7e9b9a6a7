// Row programs, and copy and cast, which are the shortest of them: a load and a store.
import { dtypes, WarpweftError, type DType } from '@warpweft/dtype';
import type { CopyDescriptor } from '@warpweft/tensor/backend';
import { rowSteps, type RowsDescriptor } from '@warpweft/tensor/internal';

import { mixesWideIntegerAndFloat, valueTypeOf } from '../numerics/elements.js';
import type { Candidate } from '../planning/candidate.js';
import { checkSupported, type GpuTarget } from '../planning/target.js';
import { elementwiseCandidate } from './elementwise.js';
import { numbersOf, problemOf, wordsOf } from './problem.js';
import { reducingCandidate } from './reducing.js';

export function rowsCandidates(descriptor: RowsDescriptor, target: GpuTarget): Candidate[] {
  const { name, accesses, rowRank } = descriptor;
  for (const { dtype } of accesses) checkComputable(name, dtype, target);
  const problem = problemOf(descriptor, numbersOf);
  const fullName = `${name}_${accesses[0].dtype}`;
  return [rowRank === 0 ? elementwiseCandidate(fullName, problem) : reducingCandidate(fullName, problem, target)];
}

export function copyCandidates({ shape, source, out }: CopyDescriptor, target: GpuTarget): Candidate[] {
  const [from, to] = [source.dtype, out.dtype];
  const program = {
    shape,
    rowRank: 0,
    accesses: [
      { ...source, operand: 0, offset: 0 },
      { ...out, operand: 'out', offset: 0 },
    ] as const,
    steps: rowSteps((row) => row.store(1, row.load(0))),
  };
  // Only words move, so a device copies even the dtypes that it cannot compute in.
  if (from === to) return [elementwiseCandidate(`copy_${from}`, problemOf({ ...program, name: 'copy' }, wordsOf))];

  for (const dtype of [from, to]) checkComputable('cast', dtype, target);
  if (!target.hasInt64 && mixesWideIntegerAndFloat(from, to)) {
    const problem = `${target.backend} cannot convert ${from} to ${to}; it converts 64-bit integers to and from other integers only`;
    throw new WarpweftError('UNSUPPORTED_DTYPE', `cast: ${problem}`);
  }
  return [elementwiseCandidate(`cast_${from}_${to}`, problemOf({ ...program, name: 'cast' }, numbersOf))];
}

function checkComputable(operation: string, dtype: DType, target: GpuTarget): void {
  const supported = dtypes.filter((each) => target.hasFloat64 || valueTypeOf(each) !== 'f64');
  checkSupported(operation, dtype, supported, target);
}
