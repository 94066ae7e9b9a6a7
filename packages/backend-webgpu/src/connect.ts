// Finds a GPUDevice: the application's, one from its adapter, or one from the browser's or Dawn's default adapter.
import { checkKind, checkOptions, reasonOf, unavailable } from '@warpweft/tensor/internal';

import type { AdapterInfo } from './info.js';
import { MATRIX_FEATURE } from './target.js';

export interface WebGpuOptions {
  /** The application's own device. It is used as it is, and never destroyed. */
  device?: GPUDevice;
  /** The adapter to make a device from. Beside `device`, it only tells what that device's hardware can do. */
  adapter?: GPUAdapter;
}

export interface Connection {
  readonly device: GPUDevice;
  readonly info: AdapterInfo;
  /** Whether its WGSL has dot products of packed bytes. */
  readonly hasPackedDot: boolean;
  /** Destroys the device, unless it is the application's. */
  release(): void;
}

const A_DEVICE = { kind: 'a GPUDevice', method: 'createComputePipeline' } as const;
const AN_ADAPTER = { kind: 'a GPUAdapter', method: 'requestDevice' } as const;

const WANTED_FEATURES = ['subgroups', 'shader-f16', MATRIX_FEATURE];
/** A device gets the defaults for all that it does not ask for. */
const WANTED_LIMITS = [
  'maxBufferSize',
  'maxStorageBufferBindingSize',
  'maxComputeInvocationsPerWorkgroup',
  'maxComputeWorkgroupSizeX',
  'maxComputeWorkgroupStorageSize',
] as const;

/** One for the process. Dawn crashes if it is collected while anything made from it lives. */
let dawn: Promise<GPU> | undefined;

export async function connect(options: unknown): Promise<Connection> {
  const given = checkOptions('webgpu', options, ['device', 'adapter']);
  const device = checkKind<GPUDevice>('webgpu', 'device', given.device, A_DEVICE);
  const adapter = checkKind<GPUAdapter>('webgpu', 'adapter', given.adapter, AN_ADAPTER);
  if (device)
    return {
      device,
      info: adapter?.info ?? device.adapterInfo ?? {},
      hasPackedDot: hasPackedDot(),
      release: () => undefined,
    };
  return requestDevice(adapter ?? (await defaultAdapter()));
}

async function requestDevice(adapter: GPUAdapter): Promise<Connection> {
  const descriptor: GPUDeviceDescriptor = {
    label: 'warpweft',
    requiredFeatures: WANTED_FEATURES.filter((feature) => adapter.features.has(feature)) as GPUFeatureName[],
    requiredLimits: Object.fromEntries(WANTED_LIMITS.map((limit) => [limit, adapter.limits[limit]])),
  };
  try {
    const device = await adapter.requestDevice(descriptor);
    return { device, info: adapter.info ?? {}, hasPackedDot: hasPackedDot(), release: () => device.destroy() };
  } catch (cause) {
    throw unavailable(
      'webgpu',
      `the adapter gave no device (${reasonOf(cause)}); an adapter gives only one, so request another`,
      cause,
    );
  }
}

/** Only the `GPU` object tells. Where there is no global one, it is Dawn's, which has them. */
function hasPackedDot(): boolean {
  const gpu = (globalThis as { navigator?: { gpu?: Partial<GPU> } }).navigator?.gpu;
  return !gpu || gpu.wgslLanguageFeatures?.has('packed_4x8_integer_dot_product') === true;
}

async function defaultAdapter(): Promise<GPUAdapter> {
  const host = globalThis as { navigator?: { gpu?: GPU }; process?: { versions?: { node?: string } } };
  const isNode = host.process?.versions?.node !== undefined;
  const gpu = host.navigator?.gpu ?? (isNode ? await (dawn ??= loadDawn()) : undefined);
  if (!gpu)
    throw unavailable(
      'webgpu',
      'this browser has no WebGPU here; it needs a recent browser, and a page on https or localhost',
    );
  const adapter = await gpu.requestAdapter({ powerPreference: 'high-performance' }).catch(() => null);
  if (adapter) return adapter;
  const remedy = isNode
    ? 'install a GPU driver (on Linux, a Vulkan driver and libvulkan1)'
    : 'turn on hardware acceleration in the browser';
  throw unavailable('webgpu', `no adapter was found; ${remedy}, or use cpu()`);
}

async function loadDawn(): Promise<GPU> {
  const specifier = 'webgpu'; // not a literal, so that bundlers leave it out of a page
  try {
    const { create } = (await import(/* @vite-ignore */ /* webpackIgnore: true */ specifier)) as {
      create: (flags: string[]) => GPU;
    };
    return create([]);
  } catch (cause) {
    throw unavailable(
      'webgpu',
      `Node needs the webgpu package, which did not load (${reasonOf(cause)}); run: npm install webgpu`,
      cause,
    );
  }
}
