// Every candidate across the edges of its tile, on the interpreter, which finds races and stray accesses.
import { conformanceCases } from '@warpweft/conformance';
import { isFull, only } from '@warpweft/tooling/conformance';
import { test } from 'vitest';

import { targetOf } from '../../src/target.js';
import { forceEveryCandidate, profile } from '../profile.js';
import { interpretedDevice, leastAdapter } from '../targets.js';

const device = interpretedDevice(targetOf(leastAdapter));
const share = ['*/edges/float32', '!{convTranspose,convWeightGrad}'];
const cases = only(conformanceCases(profile), isFull ? forceEveryCandidate : share);

for (const { name, run } of cases) test(name, () => run(device), 0);

const software = interpretedDevice({
  ...targetOf({ ...leastAdapter, info: { isFallbackAdapter: true } }),
  tiledKernels: [],
});
for (const { name, run } of only(conformanceCases(profile), [
  `{matmul,conv,linear}/${isFull ? '{edges,views}' : 'views'}/float32`,
]))
  test(`${name}, as on a software adapter`, () => run(software), 0);
