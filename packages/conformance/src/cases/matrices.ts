// A quantised matrix as storage: its lifetime, its loading in pieces, and what cached kernels must not confuse.
import { gather } from '@warpweft/ops';
import { dequantize, quantizedFromBytes, type QuantizedFormat, type QuantizedMatrix } from '@warpweft/quant';
import { createDevice } from '@warpweft/tensor/backend';

import { expectEqual, expectError, expectTrue } from '../harness/assertions.js';
import { exactly, expectWithin } from '../harness/bounds.js';
import { group, type Context, type NamedCheck } from '../harness/case.js';
import { isAtLeast, type FullProfile } from '../harness/effort.js';
import { consume } from '../harness/placement.js';
import { borrow } from '../harness/planning.js';
import { randomBlocks } from '../harness/random.js';
import type { Shape } from '../reference/host-array.js';
import type { HostMatrix } from '../reference/quantized.js';
import { gatherRows } from '../reference/rows.js';

function made({ device, random }: Context, format: QuantizedFormat, shape: Shape): [QuantizedMatrix, HostMatrix] {
  const host = randomBlocks(random, format, shape);
  const bytes = host.blocks.slice();
  const matrix = quantizedFromBytes(device, bytes, { shape, format });
  bytes.fill(0xff); // The caller may change them at once.
  return [matrix, host];
}

/** On a device of its own, where no earlier case has left anything for the garbage collector. */
async function checkLifetime(context: Context): Promise<void> {
  const device = createDevice(borrow(context.device));
  const make = (): [QuantizedMatrix, HostMatrix] => made({ ...context, device }, 'q4_0', [32, 256]);
  try {
    const [matrix, host] = device.scope(() => (make(), make()));
    expectEqual(device.memory().liveBytes, matrix.byteLength, 'what a matrix holds');
    expectTrue(matrix.byteLength <= 2 * host.blocks.length, 'the weights stay quantised');
    const values = dequantize(matrix);
    matrix.dispose(); // The kernel may not have run yet.
    device.scope(() => void make());
    expectWithin(await consume(values), exactly(host));
    await expectError('DISPOSED', 'a disposed matrix', () => dequantize(matrix));
    expectEqual(device.memory().liveBytes, 0, 'what is left');
  } finally {
    await device.close();
  }
}

/** These take the same bytes in a file, and on some devices in memory. */
async function checkLookalikes(context: Context): Promise<void> {
  const lookalikes = [
    ['q4_0', 17],
    ['q4_K', 17],
    ['q4_K', 18],
    ['q4_0', 17],
  ] as const;
  for (const [format, rows] of lookalikes) {
    const [matrix, host] = made(context, format, [rows, 256]);
    expectWithin(await consume(dequantize(matrix)), exactly(host));
    matrix.dispose();
  }
}

/** A little over the megabyte that is loaded at a time. */
async function checkPieces(context: Context): Promise<void> {
  const [matrix, host] = made(context, 'q8_0', [995, 1024]);
  const rows = [0, 15, 16, 500, 959, 960, 975, 976, 977, 991, 992, 994];
  const expected = gatherRows(host, { dtype: 'int32', shape: [rows.length], values: Float64Array.from(rows) });
  expectWithin(await consume(gather(matrix, rows)), exactly(expected));
  matrix.dispose();
}

export function matrixCases(profile: FullProfile): NamedCheck[] {
  if (!profile.dtypes.dequantize.includes('float32')) return [];
  const checks = { lifetime: checkLifetime, lookalikes: checkLookalikes };
  return group('dequantize', isAtLeast(profile, 'light') ? { ...checks, pieces: checkPieces } : checks);
}
