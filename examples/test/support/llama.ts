import { loadTensors } from '@warpweft/io';
import type { Device } from '@warpweft/tensor';

import { generate, llama } from '../../src/generate/llama.js';
import { promptOf, RUNS, seededLlama, type RunName, type SeededLlama } from '../../src/generate/seeded.js';
import { settingsOf } from '../../src/generate/settings.js';

export const llamaFile = (model: SeededLlama) => Buffer.concat([...seededLlama(model)]);

/** The first 32 logits after a seeded run's prompt, of which the last `steps` tokens go in one at a time. */
export async function logitsOf(device: Device, name: RunName, widened: boolean, steps = 0) {
  const { tensors, metadata } = await loadTensors(device, llamaFile({ ...RUNS[name].model, widened }), {
    constant: true,
  });
  const decoder = await llama(device, tensors, settingsOf(metadata));
  const prompt = promptOf(name);
  let logits = device.zeros([1, 32]);
  const watched = (tokens: readonly number[], start: number) => {
    const all = decoder(tokens, start);
    logits = all.slice(1, 0, 32).copy();
    return all;
  };
  const first = prompt.length - steps;
  await generate(watched, prompt.slice(0, first), 1).next();
  for (let at = first; at < prompt.length; at++) watched([prompt[at]], at);
  return logits.read();
}
