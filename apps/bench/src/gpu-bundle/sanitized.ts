// The program that compute-sanitizer watches.
import { openGpu, type Gpu } from './open-gpu.js';
import { FINISHED, OPENED } from './sanitizer.js';
import { compareWholeResults, type Product } from './whole-results.js';

const { gpu, products } = JSON.parse(process.argv[2]) as { gpu: Gpu; products: Product[] };
const device = await openGpu(gpu);
console.log(OPENED);
await compareWholeResults(device, products, { runs: 1, milliseconds: 0 }, console.log);
await device.close();
console.log(FINISHED);
