// From a GGUF file and a prompt to text.
import { loadTensors, type TensorSource } from '@warpweft/io';
import type { Device } from '@warpweft/tensor';

import { generate, llama } from './llama.js';
import { settingsOf } from './settings.js';
import { tokenizerOf } from './tokenizer.js';

/** The first new token is the result of taking in the prompt, so its time counts for that. */
export interface Rates {
  readonly tokensIn: number;
  readonly secondsIn: number;
  readonly tokensOut: number;
  readonly secondsOut: number;
}

/** Stops after `most` tokens, where the model ends its text, or where its context is full. */
export async function complete(
  device: Device,
  file: TensorSource,
  text: string,
  most: number,
  write: (text: string) => void,
): Promise<Rates> {
  // The header alone, so that what cannot be run is refused at once.
  const { metadata } = await loadTensors(device, file, { names: [] });
  const [settings, tokenizer] = [settingsOf(metadata), tokenizerOf(metadata)];
  const prompt = tokenizer.encode(text);
  const count = Math.min(most, settings.context - prompt.length);
  if (prompt.length === 0) throw new Error('the prompt is empty, and this model has no token to start from');
  if (count < 1) throw new Error(`the prompt has ${prompt.length} tokens, and the model's context ${settings.context}`);

  const { tensors } = await loadTensors(device, file, { constant: true });
  const decoder = await llama(device, tensors, { ...settings, context: prompt.length + count });
  write(text);
  const characters = new TextDecoder();
  const times = [performance.now() / 1000];
  for await (const token of generate(decoder, prompt, count)) {
    times.push(performance.now() / 1000);
    if (tokenizer.isEnd(token)) break;
    write(characters.decode(tokenizer.bytesOf(token), { stream: true }));
  }
  const [start, first, last] = [times[0], times[1], times[times.length - 1]];
  return { tokensIn: prompt.length, secondsIn: first - start, tokensOut: times.length - 2, secondsOut: last - first };
}
