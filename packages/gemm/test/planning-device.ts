import { createDevice, type Descriptor, type Kernel } from '@warpweft/tensor/backend';
import { idleBackend } from '@warpweft/tooling/idle-backend';

export function planningDevice<D extends Descriptor>(kernel?: Partial<Kernel<object>>) {
  const backend = idleBackend(kernel);
  const descriptors: D[] = backend.descriptors;
  return { device: createDevice(backend), descriptors, lastDescriptor: () => descriptors.at(-1)! };
}
