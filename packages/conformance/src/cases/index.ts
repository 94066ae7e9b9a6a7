// The cases that an operation gets from its record alone.
import { isAtLeast } from '../harness/effort.js';
import type { CasesOf } from '../harness/record.js';
import { refusalCases } from './errors.js';
import { kernelCases } from './kernels.js';
import { propertyCases } from './properties.js';
import { reuseCases } from './reuse.js';
import { specialValueCases } from './special-values.js';
import { emptyCases, scalarCases, viewCases } from './views.js';

const unlessSibling =
  (casesOf: CasesOf): CasesOf =>
  (profile, record) =>
    record.isSibling && !isAtLeast(profile, 'light') ? [] : casesOf(profile, record);

export const COMMON_CASES: readonly CasesOf[] = [
  kernelCases,
  ...[viewCases, emptyCases, scalarCases, specialValueCases, propertyCases].map(unlessSibling),
  reuseCases,
  refusalCases,
];
