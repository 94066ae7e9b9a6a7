// The reference as a device: slow, plain, and the shortest example of a backend.
import { WarpweftError } from '@warpweft/dtype';
import { allocateHost, show } from '@warpweft/dtype/internal';
import type { RepackDescriptor } from '@warpweft/quant/internal';
import type { Device } from '@warpweft/tensor';
import { createDevice, type Backend, type Descriptor, type Kernel } from '@warpweft/tensor/backend';
import { OPTIONAL_ACTIVATIONS } from '@warpweft/tensor/internal';

import { runners } from './kernels.js';
import { panelBytesOf } from './quantized.js';

/** Stands in memory that nobody has written, where it reads as NaN. */
const UNWRITTEN = 0xff;

function plan(descriptor: Descriptor): Kernel<Uint8Array> {
  const run = runners[descriptor.op];
  if (!run) throw new WarpweftError('INVALID_ARGUMENT', `reference: there is no operation ${show(descriptor.op)}`);
  const name = `${descriptor.op}_reference`;
  return {
    name,
    tile: descriptor.request.tile,
    order: 'sequential',
    exactFma: true,
    workspaceBytes: 0,
    candidates: [name],
    takesScalars: true,
    features: [...OPTIONAL_ACTIVATIONS, 'scale'],
    ...(descriptor.op === 'repack' && { panelBytes: panelBytesOf(descriptor as RepackDescriptor) }),
    run: (inputs, out, extra) =>
      run(descriptor as never, { inputs, out, outputs: extra?.outputs ?? [], scalars: extra?.scalars ?? [] }),
  };
}

function downloadSync(buffer: Uint8Array, byteOffset: number, byteLength: number): Uint8Array {
  return buffer.slice(byteOffset, byteOffset + byteLength);
}

export function referenceBackend(): Backend<Uint8Array> {
  return {
    info: { backend: 'reference', name: 'plain JavaScript' },
    garbageCollected: true,
    allocate: (byteLength, zeroed) =>
      allocateHost('reference', byteLength, () => new Uint8Array(byteLength).fill(zeroed ? 0 : UNWRITTEN)),
    free: () => undefined,
    upload: (buffer, byteOffset, bytes) => buffer.set(bytes, byteOffset),
    download: async (buffer, byteOffset, byteLength) => downloadSync(buffer, byteOffset, byteLength),
    downloadSync,
    synchronize: async () => undefined,
    plan,
  };
}

/** A device that runs every operation in plain JavaScript, always with the bits of `accumulation: 'sequential'`. */
export function referenceDevice(): Device {
  return createDevice(referenceBackend());
}
