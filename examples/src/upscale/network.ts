// The 2× network of @upscalerjs/esrgan-slim: a residual dense network (Zhang et al., 2018) of two small blocks.
// Every bias, ReLU and residual sum is part of a convolution's epilogue.
import { conv2d, type ConvOptions } from '@warpweft/conv';
import { concat } from '@warpweft/ops';
import type { Device, Tensor } from '@warpweft/tensor';

type Floats = Tensor<'float32'>;

/** A TensorFlow.js weight file: float32 tensors end to end, in the order of its manifest. */
export interface WeightFile {
  readonly manifest: readonly { readonly name: string; readonly shape: readonly number[] }[];
  readonly bytes: Uint8Array;
}

export const SCALE = 2;

/** How many input pixels to each side have a say in an output pixel: the radii of all the kernels, added up. */
export const REACH = 10;

const CHANNEL_AXIS = 3;
const FEATURES = 64;

export class Network {
  readonly device: Device;
  readonly #weights = new Map<string, Floats>();

  constructor(device: Device, { manifest, bytes }: WeightFile) {
    this.device = device;
    let end = 0;
    for (const { name, shape } of manifest) {
      const start = end;
      end += shape.reduce((size, length) => size * length, Float32Array.BYTES_PER_ELEMENT);
      // Constant, so that the device packs or transforms each kernel once.
      this.#weights.set(
        name,
        device.fromBytes(bytes.subarray(start, end), { shape, dtype: 'float32', constant: true }),
      );
    }
  }

  /** `[batch, height, width, 3]` to `[batch, 2 · height, 2 · width, 3]`, with values from 0 to 255. */
  run(pixels: Floats): Floats {
    return this.device.scope(() => {
      const shallow = this.#conv('F_m1', pixels);
      // The two blocks write their results side by side, which saves concatenating them.
      const blocks = this.device.zeros(pixels.shape.with(CHANNEL_AXIS, 2 * FEATURES));
      const first = this.#denseBlock(1, this.#conv('F_0', shallow), blocks.slice(CHANNEL_AXIS, 0, FEATURES));
      this.#denseBlock(2, first, blocks.slice(CHANNEL_AXIS, FEATURES));

      let features = this.#conv('GFF_2', this.#conv('GFF_1', blocks), { addend: shallow });
      features = this.#conv('UPN1', features, { activation: 'relu' });
      features = this.#conv('UPN2', features, { activation: 'relu' });
      return this.#conv('SR', repeatPixels(this.#conv('UPN3', features)));
    });
  }

  dispose(): void {
    for (const weight of this.#weights.values()) weight.dispose();
  }

  #denseBlock(index: number, input: Floats, out: Floats): Floats {
    const grown = this.#conv(`F_${index}_1`, input, { activation: 'relu' });
    const joined = concat([input, grown], { axis: CHANNEL_AXIS });
    return this.#conv(`LFF_${index}`, joined, { addend: input, out });
  }

  #conv(layer: string, input: Floats, options?: ConvOptions<'float32'>): Floats {
    const kernel = this.#weight(`${layer}/kernel`).permute([3, 2, 0, 1]); // stored as [height, width, in, out]
    const bias = this.#weight(`${layer}/bias`);
    return conv2d(input, kernel, { bias, padding: 'same', layout: 'channels-last', ...options });
  }

  #weight(name: string): Floats {
    const weight = this.#weights.get(name);
    if (!weight) throw new Error(`the weight file has no ${name}, so it is of another network`);
    return weight;
  }
}

/** Nearest-neighbour upsampling, as a copy of a broadcast view. */
function repeatPixels(features: Floats): Floats {
  const [batch, height, width, channels] = features.shape;
  return features
    .reshape([batch, height, 1, width, 1, channels])
    .broadcastTo([batch, height, SCALE, width, SCALE, channels])
    .copy()
    .reshape([batch, SCALE * height, SCALE * width, channels]);
}
