// ResNet-18 (He et al., 2015), from torchvision's state dict. ResNet-34 differs only in the lengths of its lists.
import { maxPool2d } from '@warpweft/conv';
import { mean } from '@warpweft/ops';

import { convNorm, linear, sequence, type Floats, type Layer, type Weights } from '../networks/layers.js';

const STAGES = ['layer1', 'layer2', 'layer3', 'layer4'];

function basicBlock(weights: Weights, name: string): Layer {
  if (weights.has(`${name}.conv3`)) throw new Error('the weights have bottleneck blocks, as ResNet-50 does');
  const halves = weights.has(`${name}.downsample`);
  const stride = halves ? 2 : 1;
  const first = convNorm(weights, `${name}.conv1`, `${name}.bn1`, { stride, activation: 'relu' });
  const second = convNorm(weights, `${name}.conv2`, `${name}.bn2`, { activation: 'relu' });
  const shortcut = halves && convNorm(weights, `${name}.downsample.0`, `${name}.downsample.1`, { stride });
  return (input) => second(first(input), shortcut ? shortcut(input) : input);
}

/** Normalised pictures, `[batch, 3, height, width]`, to logits, `[batch, classes]`. */
export function resNet(weights: Weights): (pictures: Floats) => Floats {
  const layouts = { layout: 'channels-first', outputLayout: 'channels-last' } as const;
  return sequence([
    convNorm(weights, 'conv1', 'bn1', { stride: 2, activation: 'relu', ...layouts }),
    (features) => maxPool2d(features, { kernel: 3, stride: 2, padding: 1, layout: 'channels-last' }),
    ...STAGES.flatMap((stage) => weights.modulesOf(stage)).map((name) => basicBlock(weights, name)),
    (features) => mean(features, { axis: [1, 2] }),
    linear(weights, ['fc']),
  ]);
}
