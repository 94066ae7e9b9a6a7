// MobileNetV2 (Sandler et al., 2018), from torchvision's state dict, at any width.
import type { ConvOptions } from '@warpweft/conv';
import { mean } from '@warpweft/ops';

import { convNorm, linear, sequence, type Floats, type Layer, type Weights } from '../networks/layers.js';

/** The blocks that halve the picture, which the weights do not tell. */
const HALVING = ['features.2', 'features.4', 'features.7', 'features.14'];

function convNormRelu6(weights: Weights, name: string, options?: ConvOptions<'float32'>): Layer {
  return convNorm(weights, `${name}.0`, `${name}.1`, { activation: 'relu6', ...options });
}

/** Widens the channels, filters each by itself, and narrows them again. The first block does not widen. */
function invertedResidual(weights: Weights, name: string): Layer {
  const modules = weights.modulesOf(`${name}.conv`);
  const [depthwise, projection, norm] = modules.slice(-3);
  const stride = HALVING.includes(name) ? 2 : 1;
  const [outputs, groups] = weights.get(`${projection}.weight`).shape;
  const filter = sequence([
    ...modules.slice(0, -3).map((expansion) => convNormRelu6(weights, expansion)),
    convNormRelu6(weights, depthwise, { stride, groups }),
  ]);
  const project = convNorm(weights, projection, norm);
  return (input) => project(filter(input), stride === 1 && input.shape[3] === outputs ? input : undefined);
}

/** Normalised pictures, `[batch, 3, height, width]`, to logits, `[batch, classes]`. */
export function mobileNetV2(weights: Weights): (pictures: Floats) => Floats {
  const modules = weights.modulesOf('features');
  return sequence([
    convNormRelu6(weights, 'features.0', { stride: 2, layout: 'channels-first', outputLayout: 'channels-last' }),
    ...modules.slice(1, -1).map((name) => invertedResidual(weights, name)),
    convNormRelu6(weights, modules[modules.length - 1]),
    (features) => mean(features, { axis: [1, 2] }),
    linear(weights, ['classifier.1']),
  ]);
}
