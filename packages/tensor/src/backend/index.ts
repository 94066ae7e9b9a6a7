// What a new backend is written against.
export { createDevice } from '../device.js';
export type {
  AddDescriptor,
  Backend,
  Binding,
  Borrowed,
  CopyDescriptor,
  Descriptor,
  DeviceInfo,
  ElementwiseOperand,
  Kernel,
  KernelRequest,
  RunArguments,
  TileConfig,
} from './types.js';
