// What the workers of TensorFlow.js and jax-js share. Each library runs on WebGPU or on WebAssembly, and has only
// products and convolutions of plain floats.
import { readFileSync, writeFileSync } from 'node:fs';

import { decode } from '@warpweft/dtype';

import { timeBatches } from '../../race/contestant.js';
import type { Shape } from '../../workloads/geometry.js';
import type { Convolution } from '../../workloads/kinds/convolution.js';
import type { Product } from '../../workloads/kinds/product.js';
import type { Workload } from '../../workloads/workload.js';
import { launch } from './launch.js';
import { serve } from './protocol.js';

export type FloatType = 'float32' | 'float64';
export type Floats = Float32Array | Float64Array;

export interface HostTensor {
  readonly shape: Shape;
  readonly values: Floats;
}

export interface HostOperands {
  readonly input: HostTensor;
  readonly weight: HostTensor;
  readonly bias?: HostTensor;
}

/** One way, with its operands on the device. */
export interface LibraryWay {
  /** Makes `calls` calls, and waits until the device has done them all. */
  run(calls: number): Promise<void>;
  /** The row-major result of one call. */
  read(): Promise<Floats>;
}

export type LibraryWays = Record<string, LibraryWay>;

export interface ArrayLibrary {
  readonly description: string;
  readonly dtypes: readonly FloatType[];
  productWays(workload: Product, operands: HostOperands): LibraryWays;
  convolutionWays(workload: Convolution, operands: HostOperands, outShape: Shape): LibraryWays;
  /** Frees what the ways hold. */
  unload(): void;
}

/** Has to come before a library is loaded, since each looks for a browser's globals then. */
export async function prepareHost(): Promise<void> {
  if (launch.device === 'wasm') {
    if (launch.threads > 1) throw new Error('it has threads only in a browser; compare with it at --threads 1');
    return;
  }
  // The same Dawn and adapter as ours.
  const { create, globals } = await import('webgpu');
  Object.assign(globalThis, globals);
  Object.defineProperty(globalThis, 'navigator', { value: { gpu: create([]), userAgent: 'Node.js' } });
}

function isPlain(workload: Workload): workload is Product | Convolution {
  if (workload.op === 'conv' || workload.op === 'convTranspose') return !workload.layout;
  return (workload.op === 'matmul' || workload.op === 'linear') && !workload.transposed && !workload.activation;
}

export async function serveLibrary(library: ArrayLibrary): Promise<void> {
  let ways: LibraryWays = {};
  await serve({
    describe: () => library.description,
    async load({ workload, files, outShape }) {
      const dtype = library.dtypes.find((known) => known === workload.dtype && known === workload.outDType);
      if (!dtype || !isPlain(workload)) return [];
      const read = ({ path, shape }: typeof files.input): HostTensor => {
        return { shape, values: decode(readFileSync(path), dtype) };
      };
      const operands = {
        input: read(files.input),
        weight: read(files.weight),
        bias: 'bias' in files ? read(files.bias) : undefined,
      };
      ways =
        'm' in workload
          ? library.productWays(workload, operands)
          : library.convolutionWays(workload, operands, outShape);
      return Object.keys(ways);
    },
    async result({ way, path }) {
      writeFileSync(path, await ways[way].read());
    },
    time: ({ way, calls, batches }) => timeBatches(batches, () => ways[way].run(calls)),
    async unload() {
      ways = {};
      library.unload();
    },
  });
}
