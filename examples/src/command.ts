// The command line of an example: its operands, its options, and --device.
import { parseArgs } from 'node:util';

import type { Device } from '@warpweft/tensor';

const DEVICES = new Map<string, () => Promise<Device>>([
  ['cpu', async () => (await import('@warpweft/backend-cpu')).cpu()],
  ['wasm', async () => (await import('@warpweft/backend-cpu')).cpu({ engine: 'wasm' })],
  ['cuda', async () => (await import('@warpweft/backend-cuda')).cuda()],
  ['webgpu', async () => (await import('@warpweft/backend-webgpu')).webgpu()],
  ['metal', async () => (await import('@warpweft/backend-metal')).metal()],
]);

/** An example's own options, which are all counts. */
type Counts = Readonly<Record<string, number>>;

interface Call {
  readonly open: () => Promise<Device>;
  readonly operands: string[];
  readonly counts: Counts;
}

/** Undefined where the call is wrong. */
function readCall(operandCount: number, defaults: Counts): Call | undefined {
  try {
    const settings = Object.entries({ device: 'cpu', ...defaults });
    const options = Object.fromEntries(
      settings.map(([key, value]) => [key, { type: 'string', default: `${value}` } as const]),
    );
    const { values, positionals: operands } = parseArgs({ options, allowPositionals: true });
    const { device, ...typed } = values as Record<string, string>;
    const open = DEVICES.get(device);
    if (!open || operands.length !== operandCount) return undefined;
    if (!Object.values(typed).every((text) => /^[1-9]\d*$/.test(text))) return undefined;
    return { open, operands, counts: Object.fromEntries(Object.entries(typed).map(([key, text]) => [key, +text])) };
  } catch {
    return undefined;
  }
}

export async function runExample(
  name: string,
  operandNames: readonly string[],
  example: (device: Device, operands: string[], counts: Counts) => Promise<void>,
  defaults: Counts = {},
): Promise<void> {
  const call = readCall(operandNames.length, defaults);
  if (!call) {
    const options = [
      ...Object.keys(defaults).map((key) => `[--${key} N]`),
      `[--device ${[...DEVICES.keys()].join('|')}]`,
    ];
    console.error(['Usage:', name, ...operandNames, ...options].join(' '));
    process.exitCode = 2;
    return;
  }
  await runOn(name, call.open, (device) => example(device, call.operands, call.counts));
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
