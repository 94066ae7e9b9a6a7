// Three convolutions that tell the glyphs apart. A step of learning reads nothing back from the device.
import { argmax, div, log, mul, softmax, sub, sum } from '@warpweft/ops';
import type { Device } from '@warpweft/tensor';

import { CLASSES, PICTURE_SIZE, type Batch } from './glyphs.js';
import { Layer, type Descent, type Floats, type LayerShape } from './layer.js';

/** 11×11 pixels become 9×9, 3×3 and then 1×1 features. */
const LAYERS: readonly LayerShape[] = [
  { inputs: 1, outputs: 8, kernel: 3, stride: 1, activation: 'relu' },
  { inputs: 8, outputs: 16, kernel: 5, stride: 2, activation: 'relu' },
  { inputs: 16, outputs: CLASSES, kernel: 3, stride: 1 },
];

export interface Score {
  /** The mean cross-entropy. */
  readonly loss: number;
  readonly accuracy: number;
}

export class Classifier {
  readonly #device: Device;
  readonly #layers: readonly Layer[];

  constructor(device: Device) {
    this.#device = device;
    this.#layers = LAYERS.map((shape, index) => new Layer(device, shape, index));
  }

  learn({ pixels, labels }: Batch, descent: Descent): void {
    this.#device.scope(() => {
      const activations = this.#forward(pixels);
      const probabilities = softmax(activations[LAYERS.length], { axis: 1 });
      let gradient = div(sub(probabilities, this.#oneHot(labels)), labels.length); // of the mean cross-entropy
      for (let index = LAYERS.length - 1; index >= 0; index--) {
        gradient = this.#layers[index].backward(activations[index], activations[index + 1], gradient, descent);
      }
    });
  }

  async score({ pixels, labels }: Batch): Promise<Score> {
    const results = this.#device.scope(() => {
      const logits = this.#forward(pixels)[LAYERS.length];
      const ofLabels = sum(mul(softmax(logits, { axis: 1 }), this.#oneHot(labels)), { axis: 1 });
      return [sum(log(ofLabels)), argmax(logits, { axis: 1 })] as const;
    });
    const [[likelihood], guesses] = await Promise.all([results[0].read(), results[1].read()]);
    for (const result of results) result.dispose();
    const correct = labels.filter((label, picture) => label === guesses[picture]).length;
    return { loss: -likelihood / labels.length, accuracy: correct / labels.length };
  }

  dispose(): void {
    for (const layer of this.#layers) layer.dispose();
  }

  /** The input, and then the output of each layer. */
  #forward(pixels: Float32Array): Floats[] {
    const shape = [pixels.length / PICTURE_SIZE ** 2, 1, PICTURE_SIZE, PICTURE_SIZE];
    const activations = [this.#device.tensor(pixels, { shape })];
    this.#layers.forEach((layer, index) => activations.push(layer.forward(activations[index])));
    return activations;
  }

  /** In the shape of the logits. */
  #oneHot(labels: readonly number[]): Floats {
    const rows = labels.map((label) => Array.from({ length: CLASSES }, (_, index) => Number(index === label)));
    return this.#device.tensor(rows).reshape([-1, CLASSES, 1, 1]);
  }
}
