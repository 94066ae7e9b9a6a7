// A pretrained model gives llama.cpp's text on every kind of device.
import { cpu } from '@warpweft/backend-cpu';
import { findOutsideData, lacks } from '@warpweft/tooling/testing';
import { describe, expect, test } from 'vitest';

import { complete } from '../../src/generate/complete.js';
import { DEVICES } from '../support/devices.js';

const PROMPT = 'Once upon a time';
const OPENING = `${PROMPT}, there was a little girl named Lily. She loved to play outside in the`;
const TEXTS = [
  ['f32', `${OPENING} park. One day, she saw a big, red ball.`],
  ['q8_0', `${OPENING} park. One day, she saw a big, red ball.`],
  ['q4_0', `${OPENING} sun. One day, she went to the park`],
];

const pathOf = (format: string) => findOutsideData(`models/stories260K-${format}.gguf`);
const lacksModels = lacks('the stories260K models', pathOf('f32'));

describe.each([['the native CPU', () => cpu({ engine: 'native' }), false], ...DEVICES])('on %s', (name, open, skip) => {
  test.skipIf(skip || lacksModels).each(TEXTS)('the model in %s tells its story', async (format, story) => {
    const [tokens, expected] = name.startsWith('simulated') ? [3, `${PROMPT}, there was`] : [40, story];
    await using device = await open();
    let text = '';
    await complete(device, pathOf(format)!, PROMPT, tokens, (piece) => (text += piece));
    expect(text.slice(0, expected.length)).toBe(expected);
  });
});
