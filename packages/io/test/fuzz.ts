// Whatever the bytes, loading gives tensors that the file could hold or one of our errors, and leaks nothing.
import { referenceDevice } from '@warpweft/conformance';
import { WarpweftError } from '@warpweft/dtype';
import { QuantizedMatrix } from '@warpweft/quant';
import { PANEL_ROWS } from '@warpweft/quant/internal';
import fc from 'fast-check';
import { expect, test } from 'vitest';

import { loadTensors } from '../src/index.js';
import { fixture, ggufFile, INDEX, load, model, text, u32, u64 } from './samples.js';

const CODES = ['INVALID_FILE', 'UNSUPPORTED_DTYPE', 'LIMIT_EXCEEDED', 'INVALID_ARGUMENT'];

/** The fixtures, with a few bytes overwritten, added or removed. */
function damaged(...names: string[]) {
  const extremes = [0, 1, 9, 2 ** 16, 2 ** 31, 2 ** 32 - 1].flatMap((value) => [u32(value), u64(value * 2 ** 31)]);
  const bytes = fc.oneof(fc.uint8Array({ maxLength: 2 }), fc.constantFrom(...extremes));
  const edits = fc.array(fc.tuple(fc.noBias(fc.nat()), bytes, fc.nat(9)), { minLength: 1, maxLength: 3 });
  return fc.tuple(fc.constantFrom(...names.map(fixture)), edits).map(([original, changes]) => {
    const file = [...original];
    for (const [position, patch, shift] of changes)
      file.splice(position % file.length, shift === 0 ? 1 : patch.length, ...patch);
    return Uint8Array.from(file);
  });
}

const size = fc.oneof({ arbitrary: fc.constantFrom(0, 1, 2, 32), weight: 8 }, fc.constantFrom(256, 2 ** 31, 2 ** 63));
const tensorInfo = fc.tuple(
  fc.constantFrom('a', 'a.0', '__proto__'),
  fc.array(size, { maxLength: 4 }),
  fc.constantFrom(0, 2, 8, 14, 20, 30, 99),
  size,
);
const alignment = fc.tuple(fc.nat(13), size).map(([type, value]) => [text('general.alignment'), u32(type), u64(value)]);
const anyGguf = fc
  .tuple(fc.array(alignment, { maxLength: 1 }), fc.array(tensorInfo, { maxLength: 3 }))
  .map(([keys, tensors]) => ggufFile(keys, tensors, Buffer.alloc(512)));

export function defineFuzzTests(options: { numRuns: number; seed: number }) {
  test.each([
    ['damaged GGUF files', damaged('model.gguf', 'big-endian.gguf', 'aligned.gguf', 'split-00002-of-00003.gguf')],
    ['GGUF files with any tensors', anyGguf],
    ['damaged .npz files', damaged('stored.npz', 'deflated.npz', 'piped.npz', 'zip64.npz')],
    ['damaged indexes', damaged(INDEX)],
  ])('%s', async (_, files) => {
    const outcomes = new Set<string>();
    const property = fc.asyncProperty(files, fc.boolean(), async (file, asBlob) => {
      const device = await referenceDevice();
      try {
        const { tensors } = await loadTensors(device, asBlob ? new Blob([file]) : file);
        outcomes.add('loaded');
        // A quantised matrix is stored in whole panels, even if it has one row.
        const padding = [...tensors.values()].some((one) => one instanceof QuantizedMatrix) ? PANEL_ROWS : 1;
        expect(device.memory().liveBytes).toBeLessThanOrEqual(2 * padding * file.length);
      } catch (error) {
        if (!(error instanceof WarpweftError)) throw error;
        outcomes.add(error.code);
        expect(CODES).toContain(error.code);
        expect(error.message).toMatch(/^[^\p{Cc}\p{Cf}]+$/u);
        expect(device.memory().liveBytes).toBe(0);
      }
    });
    await fc.assert(property, options);
    expect([outcomes.has('INVALID_FILE'), outcomes.size > 1]).toEqual([true, true]);
  });

  test('a damaged .npz file never gives a wrong value', async () => {
    const property = fc.asyncProperty(damaged('stored.npz', 'deflated.npz'), async (file) => {
      for (const contents of (await load(file).catch(() => new Map())).values())
        expect([...model.values()]).toContainEqual(contents);
    });
    await fc.assert(property, options);
  });
}
