// What is particular to topK on the CPU: its threshold, its blocks and its merges.
import { topK } from '@warpweft/ops';
import { describe, expect, test } from 'vitest';

import { useDevice } from './support/suites.js';

const LENGTH = 5003;
const scattered = (i: number) => (Math.imul(i, 2654435761) >>> 24) - 128;

const ROWS: Record<string, (i: number) => number> = {
  'many ties': scattered,
  ascending: (i) => (i >> 5) - 100,
  'signed zeros on top': (i) => Math.min(scattered(i), i % 2 ? 0 : -0),
  'NaN and infinities': (i) => [NaN, Infinity, -Infinity][i % 47] ?? scattered(i),
  'only −∞': () => -Infinity,
};

describe.each(['native', 'wasm'] as const)('topK with the %s engine', (engine) => {
  const device = useDevice({ engine, threads: 3 });

  test.each(['float32', 'bfloat16', 'float64', 'int32'] as const)('is a stable sort of %s', async (dtype) => {
    for (const [name, valueAt] of Object.entries(ROWS)) {
      const given = device().tensor(Float32Array.from({ length: LENGTH }, (_, i) => valueAt(i)));
      const x = given.cast(dtype);
      const row = await x.cast('float64').read();
      const isNan = (i: number) => Number(Number.isNaN(row[i]));
      const order = [...row.keys()].sort((i, j) => isNan(j) - isNan(i) || row[j] - row[i] || i - j);
      for (const k of [1, 40, 2100, LENGTH]) {
        const { values, indices } = topK(x, k);
        const [actualValues, actualIndices] = [await values.cast('float64').read(), await indices.read()];
        const isWrong = (index: number, i: number) => index !== order[i] || !Object.is(actualValues[i], row[index]);
        expect(actualIndices.findIndex(isWrong), `${name}, k = ${k}`).toBe(-1);
      }
    }
  });
});
