// node examples/dist/generate/main.js model.gguf 'Once upon a time' [--tokens 128] [--device cpu]
import type { Device } from '@warpweft/tensor';

import { runExample } from '../command.js';
import { complete } from './complete.js';

const rate = (tokens: number, seconds: number): string => `${(tokens / seconds).toFixed(1)} tokens/s`;

async function main(
  device: Device,
  [model, prompt]: string[],
  counts: Readonly<Record<string, number>>,
): Promise<void> {
  const write = (text: string): void => void process.stdout.write(text);
  const { tokensIn, secondsIn, tokensOut, secondsOut } = await complete(device, model, prompt, counts.tokens, write);
  write('\n');
  const more = tokensOut > 0 ? `, then ${tokensOut} more at ${rate(tokensOut, secondsOut)}` : '';
  console.error(`${tokensIn} in at ${rate(tokensIn, secondsIn)} for the first token${more}, on ${device.info.name}`);
}

await runExample('generate', ['MODEL.gguf', 'PROMPT'], main, { tokens: 128 });
