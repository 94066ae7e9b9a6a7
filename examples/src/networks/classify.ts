// The command of an ImageNet classifier: a PNG in, and the five likeliest classes out.
import { readFileSync } from 'node:fs';

import { softmax } from '@warpweft/ops';

import { runExample } from '../command.js';
import { readPng } from '../upscale/files.js';
import type { Picture } from '../upscale/picture.js';
import { load, type Floats, type Weights } from './layers.js';

const SIZE = 224;
/** How much of the picture's shorter side the network sees. */
const CROP = SIZE / 256;
const MEANS = [0.485, 0.456, 0.406];
const DEVIATIONS = [0.229, 0.224, 0.225];
const RGBA = 4;
const SHOWN = 5;

/** For each of the SIZE cells in the middle of an axis, the pixels under a triangle around it, and their shares. */
function filtersAlong(length: number, step: number): { pixel: number; share: number }[][] {
  const radius = Math.max(step, 1);
  return Array.from({ length: SIZE }, (_, cell) => {
    const centre = (length - 1) / 2 + (cell - (SIZE - 1) / 2) * step;
    const pixels = Array.from({ length: Math.ceil(2 * radius) }, (_, tap) => Math.floor(centre - radius) + 1 + tap);
    const heights = pixels.map((pixel) => Math.max(radius - Math.abs(pixel - centre), 0));
    const total = heights.reduce((sum, height) => sum + height);
    return pixels.map((pixel, tap) => ({
      pixel: Math.min(Math.max(pixel, 0), length - 1),
      share: heights[tap] / total,
    }));
  });
}

/** Resizes, crops and normalises, as the networks were trained to expect. Gives `[3, SIZE, SIZE]`. */
export function prepare({ width, height, data }: Picture): Float32Array {
  const step = (CROP * Math.min(width, height)) / SIZE;
  const [rows, columns] = [filtersAlong(height, step), filtersAlong(width, step)];
  return new Float32Array(MEANS.length * SIZE ** 2).map((_, at) => {
    const channel = Math.floor(at / SIZE ** 2);
    let value = 0;
    for (const y of rows[Math.floor(at / SIZE) % SIZE]) {
      for (const x of columns[at % SIZE])
        value += y.share * x.share * data[(y.pixel * width + x.pixel) * RGBA + channel];
    }
    return (value / 255 - MEANS[channel]) / DEVIATIONS[channel];
  });
}

export function runClassifier(name: string, build: (weights: Weights) => (pictures: Floats) => Floats): Promise<void> {
  return runExample(name, ['MODEL.safetensors', 'PICTURE.png'], async (device, [model, picture]) => {
    const classify = load(device, readFileSync(model), build);
    const pixels = device.tensor(prepare(readPng(picture)), { shape: [1, MEANS.length, SIZE, SIZE] });
    const probabilities = await softmax(classify(pixels)).read();
    const likeliest = [...probabilities.entries()].sort(([, a], [, b]) => b - a).slice(0, SHOWN);
    console.log(`${picture}, on ${device.info.name}\nclass  probability`);
    for (const [index, probability] of likeliest)
      console.log(`${String(index).padStart(5)}  ${probability.toFixed(4)}`);
  });
}
