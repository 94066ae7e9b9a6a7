// Serves TensorFlow.js to the benchmark, on WebGPU or on WebAssembly (XNNPACK).
import type { Shape } from '../../workloads/geometry.js';
import type { Convolution } from '../../workloads/kinds/convolution.js';
import type { Product } from '../../workloads/kinds/product.js';
import { prepareHost, serveLibrary } from './array-library.js';
import type { Floats, HostOperands, HostTensor, LibraryWay, LibraryWays } from './array-library.js';
import { launch, loadLibrary } from './launch.js';

// As much of the library as is used. It is not installed when this file is compiled.
interface Tensor {
  data(): Promise<Float32Array>;
  dispose(): void;
}

interface TensorFlow {
  readonly version_core: string;
  readonly fused: Record<'matMul' | 'conv2d' | 'depthwiseConv2d', (options: object) => Tensor>;
  env(): { set(flag: string, value: boolean): void };
  engine(): { startScope(): void; endScope(): void };
  enableProdMode(): void;
  setBackend(name: string): Promise<boolean>;
  backend(): { endComputePassEncoder(): void; submitQueue(): void; commandEncoder: unknown; queue: GPUQueue };
  tidy(body: () => void): void;
  stack(tensors: Tensor[]): Tensor;
  unstack(tensor: Tensor): Tensor[];
  tensor(values: Floats, shape: Shape): Tensor;
  add(a: Tensor, b: Tensor): Tensor;
  reshape(tensor: Tensor, shape: Shape): Tensor;
  transpose(tensor: Tensor, axes: Shape): Tensor;
  conv2dTranspose(x: Tensor, filter: Tensor, outShape: Shape, strides: Shape, pad: number): Tensor;
}

const { device } = launch;
await prepareHost();
const tf = loadLibrary('@tensorflow/tfjs-core') as TensorFlow;
loadLibrary(`@tensorflow/tfjs-backend-${device}`);
tf.enableProdMode();
if (device === 'webgpu') tf.env().set('WEBGPU_CPU_FORWARD', false);
if (!(await tf.setBackend(device))) throw new Error(`its ${device} backend did not start`);

async function finishQueue(): Promise<void> {
  const backend = tf.backend();
  backend.endComputePassEncoder();
  if (backend.commandEncoder) backend.submitQueue();
  await backend.queue.onSubmittedWorkDone();
}

function upload({ values, shape }: HostTensor): Tensor {
  return tf.tensor(values, shape);
}

function wayOf<Result>(call: () => Result, arrange: (result: Result) => Tensor): LibraryWay {
  return {
    async run(calls) {
      for (let index = 0; index < calls; index++) tf.tidy(() => void call());
      if (device === 'webgpu') await finishQueue();
    },
    read: () => arrange(call()).data(),
  };
}

function matMulWay(options: object): LibraryWay {
  return wayOf(
    () => tf.fused.matMul(options),
    (result) => result,
  );
}

/** XNNPACK gets only a product of two matrices that are not transposed. Any other goes to a plain loop. */
function productWays({ op, batch }: Product, operands: HostOperands): LibraryWays {
  const [a, b, bias] = [upload(operands.input), upload(operands.weight), operands.bias && upload(operands.bias)];
  if (op === 'linear') {
    const plain = { 'weight [k, n]': matMulWay({ a, b: tf.transpose(b, [1, 0]), bias }) };
    return device === 'wasm' ? plain : { ...plain, 'weight [n, k]': matMulWay({ a, b, bias, transposeB: true }) };
  }
  const whole = { matMul: matMulWay({ a, b }) };
  if (device === 'webgpu' || batch === undefined) return whole;
  const [lefts, rights] = [tf.unstack(a), tf.unstack(b)];
  const multiplyEach = (): Tensor[] => lefts.map((left, index) => tf.fused.matMul({ a: left, b: rights[index] }));
  return { ...whole, 'matrix by matrix': wayOf(multiplyEach, (results) => tf.stack(results)) };
}

/** The library is built for channels-last, so its operands are arranged so before the clock starts. */
function convolutionWays(workload: Convolution, operands: HostOperands, outShape: Shape): LibraryWays {
  const { op, groups, input, weight, stride, padding, dilation } = workload;
  const isDepthwise = groups > 1 && groups === input[1] && groups === weight[0];
  if (input.length > 4 || (groups > 1 && (!isDepthwise || op !== 'conv'))) return {};
  const planar = (shape: Shape): Shape => (shape.length === 3 ? shape.toSpliced(2, 0, 1) : shape);
  const pair = (values: Shape, filler: number): Shape => (values.length === 1 ? [filler, ...values] : values);
  const x = tf.transpose(tf.reshape(upload(operands.input), planar(input)), [0, 2, 3, 1]);
  const filter = tf.transpose(
    tf.reshape(upload(operands.weight), planar(weight)),
    isDepthwise ? [2, 3, 0, 1] : [2, 3, 1, 0],
  );
  const bias = upload(operands.bias as HostTensor);
  const pad = [0, ...pair(padding, 0), 0].map((cells) => [cells, cells]);
  const options = { x, filter, bias, pad, strides: pair(stride, 1), dilations: pair(dilation, 1) };
  const [batch, channels, ...sizes] = planar(outShape);
  const call = (): Tensor => {
    if (op === 'conv') return tf.fused[isDepthwise ? 'depthwiseConv2d' : 'conv2d'](options);
    return tf.add(tf.conv2dTranspose(x, filter, [batch, ...sizes, channels], options.strides, padding[0]), bias);
  };
  return { 'channels-last': wayOf(call, (result) => tf.transpose(result, [0, 3, 1, 2])) };
}

tf.engine().startScope();
await serveLibrary({
  description: `${tf.version_core}, ${device} backend`,
  dtypes: ['float32'],
  productWays,
  convolutionWays,
  unload() {
    tf.engine().endScope();
    tf.engine().startScope();
  },
});
