import type { Device } from '@warpweft/tensor';
import { writeSafetensors } from '@warpweft/tensor/io';

import { seededMiniLm, seededMobileNet, seededResNet, seededTensors, seededValues } from '../../src/networks/seeded.js';
import type { Seeded } from '../../src/networks/seeded.js';

/** Each has every kind of block that the real one has. */
export const SMALL = {
  resnet: seededResNet({ widths: [8, 16], depth: 1, classes: 10, size: 16 }),
  mobilenet: seededMobileNet({ widths: [8, 4, 8, 8, 16], expansion: 2, classes: 10, size: 16 }),
  minilm: seededMiniLm({ width: 48, depth: 2, vocabulary: 32, tokens: 7 }),
};

export async function fileOf(device: Device, seeded: Seeded) {
  const tensors = seededTensors(device, seeded);
  const file = await writeSafetensors(tensors);
  for (const tensor of tensors.values()) tensor.dispose();
  return file;
}

export function inputOf(device: Device, seeded: Seeded) {
  return device.tensor(seededValues(seeded, 'input'), { shape: seeded.input }) as never;
}

/** The largest difference, as a share of the expected values' root mean square. */
export function errorOf(actual: ArrayLike<number>, expected: ArrayLike<number>) {
  const values = Array.from(expected);
  if (actual.length !== values.length) return Infinity;
  const largest = Math.max(...values.map((value, at) => Math.abs(actual[at] - value)));
  return (largest * Math.sqrt(values.length)) / Math.hypot(...values);
}

export const TOLERANCE = 1e-4;
