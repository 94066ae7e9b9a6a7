// The index arithmetic of the GPU kernels, evaluated on the host.
import fc from 'fast-check';
import { expect, test } from 'vitest';

import type { Affine, Counter } from '../src/addressing/affine.js';
import { gather } from '../src/conv/windows.js';

/** Every combination of the counters, as a function that evaluates an affine expression there. */
function* pointsOf(counters: Counter[], values: number[] = []): Generator<(affine: Affine) => number> {
  if (values.length === counters.length) {
    yield (affine) => values.reduce((sum, value, at) => sum + value * affine.along(counters[at]), affine.constant);
    return;
  }
  for (let value = 0; value < counters[values.length].size; value++) yield* pointsOf(counters, [...values, value]);
}

const upTo = (max: number, min = 1) => fc.integer({ min, max });
const axes = fc.record({
  size: upTo(14, 0),
  windows: upTo(5),
  kernel: upTo(5),
  stride: upTo(6),
  dilation: upTo(6),
  padBefore: upTo(9, 0),
});

test('gathering visits each cell once, and just the taps that lie on it, in ascending order', () => {
  fc.assert(
    fc.property(axes, (axis) => {
      const { period, phase, gap, term, cell, tap, window } = gather(axis);
      const visited: number[] = [];
      const taps = Array.from({ length: axis.size }, (): number[][] => []);
      for (const at of pointsOf([period, phase, gap, term])) {
        if (at(cell) < 0 || at(cell) >= axis.size) continue;
        if (at(term) === 0) visited.push(at(cell));
        const isPresent = at(gap) === 0 && at(tap) < axis.kernel && at(window) >= 0 && at(window) < axis.windows;
        if (isPresent) taps[at(cell)].push([at(tap), at(window)]);
      }

      const expected = taps.map((): number[][] => []);
      for (let t = 0; t < axis.kernel; t++) {
        for (let w = 0; w < axis.windows; w++)
          expected[w * axis.stride + t * axis.dilation - axis.padBefore]?.push([t, w]);
      }
      expect(visited.toSorted((a, b) => a - b)).toEqual([...taps.keys()]);
      expect(taps).toEqual(expected);
    }),
    { numRuns: 500 },
  );
});

test('a stride wastes no terms', () => {
  const { phase, term } = gather({ size: 64, windows: 32, kernel: 4, stride: 2, dilation: 1, padBefore: 1 });
  expect([phase.size, term.size]).toEqual([2, 2]);
});
