// Kernels on the GPU's own clock, which leaves out the host's time to launch them.
import { cuda, type CudaDevice, type CudaDriver } from '@warpweft/backend-cuda';
import { planMatmul } from '@warpweft/gemm';

import { formatSeconds, threeDigits } from '../report/units.js';
import { Skipped } from './child.js';
import { describeProduct, readyKernels, repeatProduct, wholeNumbers } from './whole-results.js';
import type { Factors, Product, Repeats } from './whole-results.js';

type Print = (line: string) => void;

const [BATCHES, RUNS] = [4, 8];
/** Copying this much keeps the GPU busy while the host queues a batch. */
const DELAY_BYTES = 2 ** 29;

async function timeKernel(device: CudaDevice, factors: Factors, sku: string, { sizes }: Product): Promise<string> {
  const plan = planMatmul(device, { ...factors, sku });
  const out = plan.run(factors);
  let seconds = Infinity;
  for (let batch = 0; batch < BATCHES && !device.info.simulated; batch++) {
    device.scope(() => void device.zeros([DELAY_BYTES], { dtype: 'uint8' }).copy());
    const milliseconds = await device.time(() => {
      for (let run = 0; run < RUNS; run++) plan.run({ ...factors, out });
    });
    seconds = Math.min(seconds, milliseconds / 1000 / RUNS);
  }
  out.dispose();
  const rate = (2 * sizes[0] * sizes[1] * sizes[2]) / seconds / 1e12;
  return device.info.simulated ? 'not timed' : `${formatSeconds(seconds)}, ${threeDigits(rate)} TFLOP/s`;
}

/** The default comes first, which shows whether it is the best. */
export async function timeKernels(device: CudaDevice, products: readonly Product[], print: Print): Promise<void> {
  for (const product of products) {
    print(describeProduct(product));
    const factors = wholeNumbers(device, product).layouts.NN;
    for (const sku of await readyKernels(factors, product)) {
      print(`  ${sku}: ${await timeKernel(device, factors, sku, product)}`);
    }
  }
}

/** A kernel's first proxy fence is the one in its main loop. */
function withoutLoopFence(driver: CudaDriver): CudaDriver {
  const edit = <Image extends { ptx: string }>(image: Image): Image => ({
    ...image,
    ptx: image.ptx.replace(/fence\.proxy\.async[^;]*;/, ''),
  });
  return {
    async open(index) {
      const context = await driver.open(index);
      const [load, loadSync] = [context.load.bind(context), context.loadSync.bind(context)];
      context.load = (image) => load(edit(image));
      context.loadSync = (image) => loadSync(edit(image));
      return context;
    },
  };
}

/** What the fence in each step of `wgmma` costs. The PTX ISA asks for it, so a wrong result without it is no fault. */
export async function timeFence(driver: CudaDriver, product: Product, repeats: Repeats, print: Print): Promise<void> {
  for (const isFenced of [true, false]) {
    if (!isFenced) console.warn = print; // as when the self-check refuses the kernel
    const device = await cuda({ driver: isFenced ? driver : withoutLoopFence(driver) });
    if (device.info.computeCapability.join('.') !== '9.0') throw new Skipped('this GPU has no wgmma');
    print(`${describeProduct(product)}, ${isFenced ? 'with' : 'without'} the fence`);
    const { layouts, check } = wholeNumbers(device, product);
    for (const sku of await readyKernels(layouts.NT, product)) {
      const time = await timeKernel(device, layouts.NT, sku, product);
      const { runs, fault } = await repeatProduct(layouts.NT, sku, check, repeats);
      print(`${isFenced && fault ? 'FAIL ' : '  '}${sku}: ${time}; ${fault ?? `${runs} runs were exact`}`);
    }
    await device.close();
  }
}
