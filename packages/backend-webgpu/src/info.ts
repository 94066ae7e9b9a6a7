// What `device.info` says of an adapter.
import type { DeviceInfo } from '@warpweft/tensor';

/** An older browser may tell none of it. */
export type AdapterInfo = Partial<GPUAdapterInfo>;

export interface WebGpuDeviceInfo extends DeviceInfo {
  readonly backend: 'webgpu';
  readonly vendor: string;
  readonly architecture: string;
  /** Whether the adapter is a program on the CPU, whose speed says nothing about a GPU's. */
  readonly software: boolean;
  /** The most that one tensor can hold. */
  readonly maxTensorBytes: number;
}

export function describeAdapter(info: AdapterInfo, maxTensorBytes: number): WebGpuDeviceInfo {
  const { vendor = '', architecture = '', device, description } = info;
  const name = description || [vendor, architecture, device].filter(Boolean).join(' ') || 'unnamed adapter';
  return { backend: 'webgpu', name, vendor, architecture, software: isSoftware(info), maxTensorBytes };
}

export function isSoftware(info: AdapterInfo): boolean {
  const { isFallbackAdapter, architecture, device, description } = info;
  return (
    isFallbackAdapter === true || /swiftshader|llvmpipe|software|warp/i.test([architecture, device, description].join())
  );
}
