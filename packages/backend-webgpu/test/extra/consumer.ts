// A program that shares its GPUDevice and buffers with the backend. It is only type-checked.
import { webgpu } from '../../dist/index.js';

export async function share(gpu: GPU): Promise<number> {
  const adapter = (await gpu.requestAdapter())!;
  const device = await webgpu({ adapter, device: await adapter.requestDevice() });
  const { buffer, byteOffset } = device.bufferOf(device.zeros([4]));
  device.gpuDevice.queue.writeBuffer(buffer, byteOffset, new Float32Array(4));
  // @ts-expect-error: an adapter is no device
  await webgpu({ device: adapter });
  return buffer.size;
}
