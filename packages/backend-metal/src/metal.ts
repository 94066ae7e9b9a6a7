// Opening a device.
import type { Device } from '@warpweft/tensor';
import { createDevice } from '@warpweft/tensor/backend';
import { checkKind, checkOptions, invalidArgument } from '@warpweft/tensor/internal';

import { systemDriver } from '#native';

import { MetalBackend, type MetalDeviceInfo } from './backend.js';
import type { MetalDriver } from './driver.js';

export interface MetalOptions {
  /** Stands in for the system's Metal, as `simulatedDriver()` from `@warpweft/metal-sim` does. */
  readonly driver?: MetalDriver;
}

export type MetalDevice = Device<MetalDeviceInfo>;

const A_DRIVER = { kind: 'a driver such as simulatedDriver()', method: 'open' } as const;

/** Opens the Mac's default GPU. On another system it rejects with BACKEND_UNAVAILABLE. */
export async function metal(options?: MetalOptions): Promise<MetalDevice> {
  const given = checkOptions('metal', options, ['driver']);
  const driver = checkKind<MetalDriver>('metal', 'driver', given.driver, A_DRIVER) ?? systemDriver;
  const session = driver.open();
  if (session.gpu) return createDevice(new MetalBackend(session));
  await Promise.resolve(session).catch(() => undefined); // CUDA's simulator has the same name, and gives a promise
  throw invalidArgument('metal', 'driver is not for Metal; take the one of @warpweft/metal-sim');
}
