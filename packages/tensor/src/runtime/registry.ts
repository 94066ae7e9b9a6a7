// Finds the private side of a device.
import { invalidArgument } from '../options.js';
import { showStranger } from './copies.js';
import type { Runtime } from './runtime.js';

const runtimes = /* @__PURE__ */ new WeakMap<object, Runtime>();

export function register(runtime: Runtime): Runtime {
  runtimes.set(runtime.device, runtime);
  return runtime;
}

/** The runtime behind an argument that has to be an open device. */
export function runtimeOf(operation: string, device: unknown): Runtime {
  const runtime = runtimes.get(device as object);
  if (!runtime) throw invalidArgument(operation, `expected a device, as from await cpu(); got ${showStranger(device)}`);
  runtime.checkOpen(operation);
  return runtime;
}
