// A convolutional layer that learns by gradient descent with momentum, all on its device.
import { conv2d, convInputGrad, convWeightGrad } from '@warpweft/conv';
import { mul, sub, sum } from '@warpweft/ops';
import { add, type Device, type Tensor } from '@warpweft/tensor';

export type Floats = Tensor<'float32'>;

export interface LayerShape {
  readonly inputs: number;
  readonly outputs: number;
  readonly kernel: number;
  readonly stride: number;
  readonly activation?: 'relu';
}

export interface Descent {
  readonly learningRate: number;
  readonly momentum: number;
}

export class Layer {
  readonly #shape: LayerShape;
  readonly #weight: Floats;
  readonly #bias: Floats;
  readonly #weightVelocity: Floats;
  readonly #biasVelocity: Floats;

  constructor(device: Device, shape: LayerShape, seed: number) {
    const { inputs, outputs, kernel } = shape;
    const spread = Math.sqrt(2 / (inputs * kernel ** 2)); // He et al., 2015
    const weight = device.randn([outputs, inputs, kernel, kernel], { seed });
    this.#shape = shape;
    this.#weight = mul(weight, spread, { out: weight });
    this.#bias = device.zeros([outputs]);
    this.#weightVelocity = device.zeros(weight.shape);
    this.#biasVelocity = device.zeros([outputs]);
  }

  forward(input: Floats): Floats {
    const { stride, activation } = this.#shape;
    return conv2d(input, this.#weight, { stride, activation, bias: this.#bias });
  }

  /** Takes one step down the loss, given its gradient at this layer's output, and returns the one at its input. */
  backward(input: Floats, output: Floats, outputGrad: Floats, { learningRate, momentum }: Descent): Floats {
    const { stride, activation } = this.#shape;
    // ReLU passes a gradient where its output is not zero.
    const sumGrad = activation ? mul(outputGrad, output.cast('bool').cast('float32')) : outputGrad;
    const inputGrad = convInputGrad(sumGrad, this.#weight, { inputShape: input.shape, stride });

    // velocity = momentum · velocity − learningRate · gradient. For the weight, the gradient's own epilogue does it.
    const out = this.#weightVelocity;
    const update = { alpha: -learningRate, beta: momentum, addend: out, out };
    add(this.#weight, convWeightGrad(input, sumGrad, { weightShape: out.shape, stride, ...update }), {
      out: this.#weight,
    });
    const biasStep = mul(sum(sumGrad, { axis: [0, 2, 3] }), learningRate);
    sub(mul(this.#biasVelocity, momentum), biasStep, { out: this.#biasVelocity });
    add(this.#bias, this.#biasVelocity, { out: this.#bias });
    return inputGrad;
  }

  dispose(): void {
    for (const tensor of [this.#weight, this.#bias, this.#weightVelocity, this.#biasVelocity]) tensor.dispose();
  }
}
