// The command line of an example: its operands, and --device.
import { parseArgs } from 'node:util';

import type { Device } from '@warpweft/tensor';

const DEVICES = new Map<string, () => Promise<Device>>([
  ['cpu', async () => (await import('@warpweft/backend-cpu')).cpu()],
  ['cuda', async () => (await import('@warpweft/backend-cuda')).cuda()],
  ['webgpu', async () => (await import('@warpweft/backend-webgpu')).webgpu()],
  ['metal', async () => (await import('@warpweft/backend-metal')).metal()],
]);

/** Undefined where the call is wrong. */
function readCall(operandCount: number): { open: () => Promise<Device>; operands: string[] } | undefined {
  try {
    const options = { device: { type: 'string', default: 'cpu' } } as const;
    const { values, positionals: operands } = parseArgs({ options, allowPositionals: true });
    const open = DEVICES.get(values.device);
    return open && operands.length === operandCount ? { open, operands } : undefined;
  } catch {
    return undefined;
  }
}

export async function runExample(
  name: string,
  operandNames: readonly string[],
  example: (device: Device, operands: string[]) => Promise<void>,
): Promise<void> {
  const call = readCall(operandNames.length);
  if (!call) {
    console.error(['Usage:', name, ...operandNames, `[--device ${[...DEVICES.keys()].join('|')}]`].join(' '));
    process.exitCode = 2;
    return;
  }
  await runOn(name, call.open, (device) => example(device, call.operands));
}

/** console.log alone would carry on, and exit with 0. A closed pipe gets no message, and the status of SIGPIPE. */
export function exitOnOutputError(name: string): void {
  process.stdout.on('error', ({ code, message }: NodeJS.ErrnoException) => {
    if (code !== 'EPIPE') console.error(`${name}: cannot write standard output: ${message}`);
    process.exit(code === 'EPIPE' ? 141 : 1);
  });
}

/** Opens a device for the example and closes it afterwards. A failure is one line, and the exit status 1. */
export async function runOn<D extends Device>(
  name: string,
  open: () => Promise<D>,
  example: (device: D) => Promise<void>,
): Promise<void> {
  exitOnOutputError(name);
  try {
    const device = await open();
    await example(device).finally(() => device.close());
  } catch (error) {
    console.error(`${name}: ${error instanceof Error ? error.message : String(error)}`);
    process.exitCode = 1;
  }
}
