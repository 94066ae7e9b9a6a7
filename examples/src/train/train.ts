// Trains the classifier on fresh pictures at every step, and scores it on pictures that it never learns from.
import type { Device } from '@warpweft/tensor';

import { Classifier, type Score } from './classifier.js';
import { glyphSource } from './glyphs.js';

const BATCH_SIZE = 32;
const HELD_OUT_SIZE = 256;
const STEPS_PER_SCORE = 50;
const FIRST_LEARNING_RATE = 0.05;
const MOMENTUM = 0.9;

/** Yields the held-out score before the first step, every so often, and after the last. */
export async function* train(device: Device, steps = 400): AsyncGenerator<Score & { step: number }> {
  const draw = glyphSource(1);
  const heldOut = draw(HELD_OUT_SIZE);
  const classifier = new Classifier(device);
  try {
    for (let step = 0; step <= steps; step++) {
      const learningRate = FIRST_LEARNING_RATE * (1 - step / (steps + 1));
      if (step > 0) classifier.learn(draw(BATCH_SIZE), { learningRate, momentum: MOMENTUM });
      if (step % STEPS_PER_SCORE === 0 || step === steps) yield { step, ...(await classifier.score(heldOut)) };
    }
  } finally {
    classifier.dispose();
  }
}
