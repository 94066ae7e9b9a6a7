// The layers that the three networks share, made from tensors with PyTorch's names.
import { conv2d, type ConvOptions } from '@warpweft/conv';
import { matmul, type MatmulOptions } from '@warpweft/gemm';
import { concat, div, mul, sqrt, sub } from '@warpweft/ops';
import { add, type Device, type Tensor } from '@warpweft/tensor';
import { readSafetensors } from '@warpweft/tensor/io';

export type Floats = Tensor<'float32'>;

/** A layer that ends in a product adds `addend` in that product's epilogue, before its activation. */
export type Layer = (input: Floats, addend?: Floats) => Floats;

const BATCH_NORM_EPSILON = 1e-5;

/** A state dict, and the constants that a network makes of it. Once those are made, the dict's tensors can go. */
export class Weights {
  readonly #tensors: ReadonlyMap<string, Tensor>;
  readonly #constants: Floats[] = [];

  constructor(tensors: ReadonlyMap<string, Tensor>) {
    this.#tensors = tensors;
  }

  get(name: string): Floats {
    const tensor = this.#tensors.get(name);
    if (!tensor) throw new Error(`the weights have no ${name}, so they are of another network`);
    return tensor as Floats;
  }

  has(module: string): boolean {
    return [...this.#tensors.keys()].some((name) => name.startsWith(`${module}.`));
  }

  /** The names of a list's modules: `list.0`, `list.1` and so on. */
  modulesOf(list: string): string[] {
    const modules: string[] = [];
    while (this.has(`${list}.${modules.length}`)) modules.push(`${list}.${modules.length}`);
    return modules;
  }

  /** A copy that outlives the scope of loading, and that the device may pack or transform once. */
  constant(tensor: Floats): Floats {
    const copy = tensor.device.keep(tensor.copy({ constant: true }));
    this.#constants.push(copy);
    return copy;
  }

  dispose(): void {
    for (const constant of this.#constants.splice(0)) constant.dispose();
  }
}

/** Builds a network from the bytes of a safetensors file. Only its constants stay on the device. */
export function load<Network>(device: Device, file: Uint8Array, build: (weights: Weights) => Network): Network {
  return device.scope(() => build(new Weights(readSafetensors(device, file, { dtype: 'float32' }))));
}

/** Frees each layer's tensors as soon as the next has run, so that their memory is reused while it is in the cache. */
export function sequence<Rest extends unknown[] = []>(
  layers: readonly ((input: Floats, ...rest: Rest) => Floats)[],
): (input: Floats, ...rest: Rest) => Floats {
  return (input, ...rest) =>
    layers.reduce((features, layer) => {
      const next = input.device.scope(() => layer(features, ...rest));
      if (features !== input) features.dispose();
      return next;
    }, input);
}

/** One product for these linear modules, which share their input. Their results lie side by side. */
export function linear(weights: Weights, modules: readonly string[], options?: MatmulOptions<'float32'>): Layer {
  const joined = (name: string): Floats => concat(modules.map((module) => weights.get(`${module}.${name}`)));
  const [weight, bias] = [weights.constant(joined('weight')), weights.constant(joined('bias'))];
  const transposed = weight.device.keep(weight.transpose());
  return (input, addend) => matmul(input, transposed, { bias, addend, ...options });
}

/** A convolution and the batch norm after it, as one convolution with a bias. Channels are last. */
export function convNorm(weights: Weights, conv: string, norm: string, options?: ConvOptions<'float32'>): Layer {
  const statistic = (name: string): Floats => weights.get(`${norm}.${name}`);
  const scale = div(statistic('weight'), sqrt(add(statistic('running_var'), BATCH_NORM_EPSILON)));
  const kernel = weights.constant(mul(weights.get(`${conv}.weight`), scale.reshape([-1, 1, 1, 1])));
  const bias = weights.constant(sub(statistic('bias'), mul(statistic('running_mean'), scale)));
  const padding = (kernel.shape[2] - 1) / 2;
  return (input, addend) => conv2d(input, kernel, { bias, addend, padding, layout: 'channels-last', ...options });
}
