// One pretrained model, as llama.cpp's own tools converted and quantised it.
import { referenceDevice } from '@warpweft/conformance';
import { dequantize, QuantizedMatrix } from '@warpweft/quant';
import { findOutsideData, lacks } from '@warpweft/tooling/testing';
import { expect, test } from 'vitest';

import { loadTensors } from '../../src/index.js';

const pathOf = (format: string) => findOutsideData(`models/stories260K-${format}.gguf`);

test.skipIf(lacks('the stories260K models', pathOf('f32'))).each([
  ['q8_0', 0.01],
  ['q4_0', 0.15],
])('every weight in %s is near the original', async (format, tolerance) => {
  const device = await referenceDevice();
  const original = await loadTensors(device, pathOf('f32')!);
  const { tensors, metadata } = await loadTensors(device, pathOf(format)!);
  expect(metadata).toMatchObject({ 'general.architecture': 'llama', 'llama.block_count': 5 });
  expect((metadata['tokenizer.ggml.tokens'] as string[])[403]).toBe('▁Once');
  expect(tensors.weight('blk.0.attn_k.weight')).toMatchObject({ format, shape: [32, 64] });
  expect([...tensors.keys()].sort()).toEqual([...original.tensors.keys()].sort());

  for (const [name, weight] of tensors) {
    const exact = await original.tensors.tensor(name, 'float32').read();
    const rounded = await (weight instanceof QuantizedMatrix ? dequantize(weight) : weight.cast('float32')).read();
    const error = Math.hypot(...rounded.map((value, index) => value - exact[index])) / Math.hypot(...exact);
    expect(error, name).toBeLessThan(tolerance);
  }
});
