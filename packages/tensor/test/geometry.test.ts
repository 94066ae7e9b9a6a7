import { byteWidth, type DType } from '@warpweft/dtype';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';

import { Layout } from '../src/geometry/layout.js';
import { overlaps, overlapsItself } from '../src/geometry/overlap.js';
import { mergeAxes, rowMajorStrides, sizeOf } from '../src/geometry/shape.js';
import { reshape } from '../src/geometry/views.js';
import { BufferPool } from '../src/internal/index.js';
import { offsetsOf } from './host-backend.js';

const runs = { seed: 1, numRuns: 2500 };

const layouts = (strides: fc.Arbitrary<number>, minExtent = 0) =>
  fc
    .tuple(
      fc.constantFrom<DType>('uint8', 'int16', 'float32'),
      fc.array(fc.tuple(fc.integer({ min: minExtent, max: 4 }), strides), { maxLength: 4 }),
    )
    .map(
      ([dtype, axes]) =>
        new Layout(
          dtype,
          axes.map(([extent]) => extent),
          axes.map(([, stride]) => stride),
        ),
    );

const elementsOf = ({ shape, strides }: Layout) => offsetsOf(shape, strides);

function bytesOf(layout: Layout, start: number): number[] {
  const width = byteWidth(layout.dtype);
  return elementsOf(layout).flatMap((offset) => offsetsOf([width], [1], start + offset * width));
}

describe('overlap agrees with brute force', () => {
  test('between two views, at any distance and of any widths', () => {
    const property = fc.property(
      layouts(fc.nat(20)),
      layouts(fc.nat(20)),
      fc.integer({ min: -40, max: 40 }),
      (first, second, distance) => {
        const taken = new Set(bytesOf(first, 0));
        return overlaps(first, second, distance) === bytesOf(second, distance).some((byte) => taken.has(byte));
      },
    );
    fc.assert(property, runs);
  });

  test('within one view', () => {
    fc.assert(
      fc.property(
        layouts(fc.nat(25)),
        (layout) => overlapsItself(layout) === new Set(elementsOf(layout)).size < layout.size,
      ),
      runs,
    );
  });

  test('and tells apart the interleaved blocks of a huge tensor', () => {
    const block = new Layout('float32', [500, 2 ** 12, 2 ** 10], [2 ** 26, 2 ** 13, 2]);
    expect([1, 2, 2 ** 11 - 2, 2 ** 11, 2 ** 25].map((elements) => overlaps(block, block, 4 * elements))).toEqual([
      false,
      true,
      true,
      false,
      false,
    ]);
    expect(overlapsItself(block)).toBe(false);
  });
});

/** Deals the factors of `size` out to `rank` axes. */
function shapeOf(size: number, rank: number, choices: number[]): number[] {
  const shape = new Array<number>(rank).fill(1);
  for (let index = 0; size > 1; index++) {
    const factor = size % 2 ? 3 : 2;
    shape[choices[index] % rank] *= factor;
    size /= factor;
  }
  return shape;
}

test('reshape gives a view exactly where brute force finds strides', () => {
  const strides = fc.constantFrom(0, 1, 1, 2, 3, 4, 6, 8, 12, 16);
  const choices = fc.array(fc.nat(11), { minLength: 8, maxLength: 8 });
  const property = fc.property(layouts(strides, 1), fc.integer({ min: 1, max: 4 }), choices, (layout, rank, choice) => {
    const shape = shapeOf(layout.size, rank, choice);
    const offsets = elementsOf(layout);
    const isPossible =
      offsetsOf(
        shape,
        rowMajorStrides(shape).map((step) => offsets[step] ?? 0),
      ).join() === offsets.join();
    try {
      return elementsOf(reshape(layout, shape)).join() === offsets.join();
    } catch (error) {
      return !isPossible && /call copy\(\) first/.test(String(error));
    }
  });
  fc.assert(property, runs);
});

test('merging axes keeps every offset', () => {
  const property = fc.property(layouts(fc.constantFrom(0, 1, 2, 4, 6)), ({ shape, strides }) => {
    const operands = [strides, rowMajorStrides(shape)];
    const merged = mergeAxes(shape, operands);
    const isSame = (own: readonly number[], index: number) =>
      offsetsOf(merged.shape, merged.strides[index]).join() === offsetsOf(shape, own).join();
    return sizeOf(merged.shape) === sizeOf(shape) && operands.every(isSame);
  });
  fc.assert(property, { ...runs, numRuns: 500 });
});

test('layouts that were found equal do not drag others along', () => {
  const [a, b, c] = [
    [3, 1],
    [7, 1],
    [3, 2],
  ].map((strides) => new Layout('float32', [1, 3], strides));
  expect([a.equals(b), b.equals(a), b.equals(c), c.equals(a), a.equals(b)]).toEqual([true, true, false, false, true]);
});

describe('BufferPool', () => {
  test('rounds sizes up by little', () => {
    for (const size of [0, 1, 64, 65, 1024, 1025, 4097, 1e6, 2 ** 32 + 1]) {
      const sizeClass = BufferPool.sizeClass(size);
      expect(sizeClass % 64).toBe(0);
      expect(sizeClass).toBeGreaterThanOrEqual(size);
      expect(sizeClass).toBeLessThanOrEqual(Math.max(size + 64, size * 1.125));
    }
  });

  test('reuses buffers, and releases the oldest beyond its capacity', () => {
    const released: string[] = [];
    const pool = new BufferPool<string>(256, (buffer) => released.push(buffer));
    for (const [size, name] of [
      [64, 'old'],
      [128, 'kept'],
      [128, 'new'],
      [512, 'huge'],
    ] as const)
      pool.give(size, name);
    expect([released, pool.bytes]).toEqual([['old', 'huge'], 256]);
    expect([pool.take(64), pool.take(128), pool.bytes]).toEqual([undefined, 'new', 128]);
    pool.trim();
    expect([released.at(-1), pool.bytes]).toEqual(['kept', 0]);
  });
});
