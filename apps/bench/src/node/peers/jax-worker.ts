// Serves jax-js to the benchmark, on WebGPU or WebAssembly.
import type { Shape } from '../../workloads/geometry.js';
import type { Convolution } from '../../workloads/kinds/convolution.js';
import type { Product } from '../../workloads/kinds/product.js';
import { prepareHost, serveLibrary } from './array-library.js';
import type { Floats, HostOperands, HostTensor, LibraryWay, LibraryWays } from './array-library.js';
import { launch, loadLibrary, versionOf } from './launch.js';

// As much of the library as is used. It is not installed when this file is compiled. Each use consumes a reference.
interface JaxArray {
  readonly ref: JaxArray;
  add(other: JaxArray): JaxArray;
  reshape(shape: Shape): JaxArray;
  transpose(axes?: Shape): JaxArray;
  blockUntilReady(): Promise<JaxArray>;
  data(): Promise<Floats>;
  dispose(): void;
}

type Formula = (...operands: JaxArray[]) => JaxArray;

interface Jax {
  readonly numpy: {
    array(values: Floats, options: { shape: Shape; dtype?: string }): JaxArray;
    matmul(a: JaxArray, b: JaxArray): JaxArray;
    flip(array: JaxArray, axes: Shape): JaxArray;
  };
  readonly lax: {
    convGeneralDilated(x: JaxArray, weight: JaxArray, strides: Shape, padding: Shape[], options: object): JaxArray;
  };
  init(device: string): Promise<string[]>;
  defaultDevice(device: string): void;
  getWebGPUDevice(): GPUDevice;
  jit(formula: Formula): Formula & { dispose(): void };
}

const { device } = launch;
await prepareHost();
const jax = loadLibrary('@jax-js/jax') as Jax;
if (!(await jax.init(device)).includes(device)) throw new Error(`its ${device} backend did not start`);
jax.defaultDevice(device);

const owned: { dispose(): void }[] = [];

async function runQueued(call: () => JaxArray, calls: number): Promise<void> {
  const results = await Promise.all(Array.from({ length: calls }, () => call().blockUntilReady()));
  await jax.getWebGPUDevice().queue.onSubmittedWorkDone();
  for (const result of results) result.dispose();
}

/** Each result takes the memory of the one before, which is still in the cache. */
async function runInTurn(call: () => JaxArray, calls: number): Promise<void> {
  for (let index = 0; index < calls; index++) (await call().blockUntilReady()).dispose();
}

function upload({ values, shape }: HostTensor): JaxArray {
  return jax.numpy.array(values, { shape, dtype: values instanceof Float64Array ? 'float64' : 'float32' });
}

function wayOf(formula: Formula, tensors: readonly (HostTensor | undefined)[]): LibraryWay {
  const operands = tensors.filter((tensor) => tensor !== undefined).map(upload);
  const compiled = jax.jit(formula);
  owned.push(compiled, ...operands);
  const call = (): JaxArray => compiled(...operands.map(({ ref }) => ref));
  return { run: (calls) => (device === 'webgpu' ? runQueued : runInTurn)(call, calls), read: () => call().data() };
}

function productWays({ op, k, n }: Product, { input, weight, bias }: HostOperands): LibraryWays {
  if (op === 'matmul') return { matmul: wayOf((a, b) => jax.numpy.matmul(a, b), [input, weight]) };
  const transposed = {
    shape: [k, n],
    values: weight.values.map((_, at) => weight.values[(at % n) * k + Math.floor(at / n)]),
  };
  return {
    'weight [n, k]': wayOf((a, b, c) => jax.numpy.matmul(a, b.transpose()).add(c), [input, weight, bias]),
    'weight [k, n]': wayOf((a, b, c) => jax.numpy.matmul(a, b).add(c), [input, transposed, bias]),
  };
}

function convolutionWays(workload: Convolution, { input, weight, bias }: HostOperands): LibraryWays {
  const { op, groups, kernel, stride, padding, dilation } = workload;
  if (op === 'convTranspose' && groups > 1) return {};
  const ones = kernel.map(() => 1);
  const spatial = kernel.map((_, axis) => axis + 2);
  const atBothEnds = (margins: Shape): Shape[] => margins.map((cells) => [cells, cells]);
  const convolve: Formula = (x, w) => {
    const options = { rhsDilation: dilation, featureGroupCount: groups };
    if (op === 'conv') return jax.lax.convGeneralDilated(x, w, stride, atBothEnds(padding), options);
    const margins = padding.map((cells, axis) => dilation[axis] * (kernel[axis] - 1) - cells);
    const flipped = jax.numpy.flip(w.transpose([1, 0, ...spatial]), spatial);
    return jax.lax.convGeneralDilated(x, flipped, ones, atBothEnds(margins), { ...options, lhsDilation: stride });
  };
  return {
    convGeneralDilated: wayOf((x, w, c) => convolve(x, w).add(c.reshape([-1, ...ones])), [input, weight, bias]),
  };
}

await serveLibrary({
  description: `${versionOf('@jax-js/jax')}, ${device} backend, under jit`,
  dtypes: device === 'wasm' ? ['float32', 'float64'] : ['float32'],
  productWays,
  convolutionWays,
  unload() {
    for (const resource of owned.splice(0)) resource.dispose();
  },
});
