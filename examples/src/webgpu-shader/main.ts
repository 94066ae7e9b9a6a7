// node examples/dist/webgpu-shader/main.js
import { webgpu } from '@warpweft/backend-webgpu';

import { runOn } from '../command.js';
import { attention } from './attention.js';

// An application that already has a GPUDevice opens webgpu({ device }).
await runOn('webgpu-shader', webgpu, async (device) => {
  const [queries, keys, values] = [1, 2, 3].map((seed) => device.randn([2, 5, 4], { seed }));
  const result = await attention(device, queries, keys, values).read();
  console.log(`Sparse attention of 2 heads over 5 tokens, on ${device.info.name}. The first token's result:`);
  console.log(Array.from(result.subarray(0, 4), (value) => value.toFixed(4)).join(' '));
});
