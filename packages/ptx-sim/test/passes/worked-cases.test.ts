// Cases small enough to check by eye.
import { optimize } from '@warpweft/ptx-opt';
import { launch } from '@warpweft/ptx-sim';
import { expect, test } from 'vitest';

import { expectSameResults } from './before-and-after.js';
import { kernel } from './programs/random.js';

test.each([
  ['add.f32 %d, %p, %c;', -1, 2 ** -24],
  ['sub.f32 %d, %p, %c;', 1, 2 ** -24],
  ['sub.f32 %d, %c, %p;', 1, -(2 ** -24)],
])('fusing %s keeps the low bits of the product', (sum, sign, fused) => {
  const text = kernel(
    `.reg .f32 %a, %c, %p, %d; ld.global.f32 %a, [%in]; ld.global.f32 %c, [%in+4];
    mul.f32 %p, %a, %a; ${sum} st.global.f32 [%out], %d;`,
    0,
  );
  const results = [text, optimize(text).ptx].map((ptx) => {
    const output = new Float32Array(1);
    launch(ptx, {
      entry: 'k',
      grid: 1,
      block: 1,
      args: [Float32Array.of(1 + 2 ** -12, sign * (1 + 2 ** -11)), output],
    });
    return output[0];
  });
  expect(results).toEqual([0, fused]);
});

test('the largest logit of a softmax, less the maximum, stays 0', () => {
  const ptx = kernel(
    `.reg .f32 %x, %s, %u, %p, %m, %d; ld.global.v4.f32 {%x, %s, %u, %d}, [%in];
    mul.f32 %p, %x, %s; max.f32 %m, %p, %u; sub.f32 %d, %p, %m; st.global.f32 [%out], %d;`,
    0,
  );
  const args = () => [Float32Array.of(123456792, 1000.1, 1, 0), Float32Array.of(NaN)];
  const { after } = expectSameResults({ ptx, options: () => ({ entry: 'k', grid: 1, block: 1, args: args() }) });
  expect(after.buffers[1]).toEqual(Float32Array.of(0));
});

const [MIN, MAX] = [-(2 ** 31), 2 ** 31 - 1];

test.each([
  ['in the middle, off the step', 0, 20, 4, 5, 2, 3],
  ['before the start', 3, 20, 4, MIN, 0, 5],
  ['beyond the end', 3, 20, 4, MAX, 5, 0],
  ['of an empty loop', 20, 20, 1, 25, 0, 0],
  ['next to the largest integer', MAX - 3, MAX, 1, MAX - 1, 3, 0],
  ['further away than an integer can say', MIN, MIN + 9, 3, MAX, 3, 0],
  // In units of 2^29, the twelve iterations that the fuel allows see 0, 3, -2, 1, -4, -1, 2, -3, 0, 3, -2, 1.
  ['that a wrapping counter crosses again and again', 0, MAX, 3 * 2 ** 29, 0, 7, 5],
])('a split point %s', (_, start, end, step, bound, below, above) => {
  const ptx = kernel(
    `.reg .b32 %i, %end, %bound, %below, %above, %fuel; .reg .pred %p;
    ld.global.v4.u32 {%i, %end, %bound, %fuel}, [%in]; mov.u32 %below, 0; mov.u32 %above, 0;
    L: setp.ge.s32 %p, %i, %end; @%p bra E;
    shr.u32 %fuel, %fuel, 1; setp.eq.u32 %p, %fuel, 0; @%p bra E;
    setp.le.s32 %p, %i, %bound; @%p add.u32 %below, %below, 1; @!%p add.u32 %above, %above, 1;
    add.s32 %i, %i, ${step}; bra L;
    E: st.global.v2.u32 [%out], {%below, %above};`,
    0,
  );
  const options = () => ({
    entry: 'k',
    grid: 1,
    block: 1,
    args: [Int32Array.of(start, end, bound, 2 ** 12), new Int32Array(2)],
  });
  const { after, changes } = expectSameResults({ ptx, options }, ['loop-split']);
  expect([changes, after.buffers[1]]).toEqual([1, Int32Array.of(below, above)]);
});
