// The cases that an operation gets from its record alone.
import type { CasesOf } from '../harness/record.js';
import { refusalCases } from './errors.js';
import { kernelCases } from './kernels.js';
import { propertyCases } from './properties.js';
import { reuseCases } from './reuse.js';
import { specialValueCases } from './special-values.js';
import { emptyCases, scalarCases, viewCases } from './views.js';

export const COMMON_CASES: readonly CasesOf[] = [
  kernelCases,
  viewCases,
  emptyCases,
  scalarCases,
  specialValueCases,
  (profile, record) => (record.plan ? reuseCases(profile, record) : []),
  propertyCases,
  refusalCases,
];
