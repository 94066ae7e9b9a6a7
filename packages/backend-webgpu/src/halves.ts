// WGSL lets `unpack2x16float` flush subnormals, which are ordinary weights in float16. Most devices keep them, and it
// saves ten instructions an element, so each device is asked.
import { decode } from '@warpweft/dtype';
import type { Backend, CopyDescriptor } from '@warpweft/tensor/backend';
import { ANY_KERNEL } from '@warpweft/tensor/internal';

/** Subnormals, −0, the infinities, and both kinds of NaN. */
const DOUBTFUL = [0x0001, 0x03ff, 0x8155, 0x8000, 0x7c00, 0xfc00, 0x7e00, 0x7c01];

export async function widensHalvesExactly<Buffer>(backend: Backend<Buffer>): Promise<boolean> {
  const codes = new Uint8Array(Uint16Array.from(DOUBTFUL).buffer);
  const [source, out] = (['float16', 'float32'] as const).map((dtype) => ({ dtype, strides: [1], conjugate: false }));
  const cast: CopyDescriptor = { op: 'copy', request: ANY_KERNEL, shape: [DOUBTFUL.length], source, out };
  const [halves, floats] = [1, 2].map((width) => ({ buffer: backend.allocate(width * codes.length, true), offset: 0 }));
  try {
    backend.upload(halves.buffer, 0, codes);
    backend.plan(cast).run([halves], floats);
    const widened = decode(await backend.download(floats.buffer, 0, 2 * codes.length), 'float32');
    return decode(codes, 'float16').every((value, position) => Object.is(value, widened[position]));
  } finally {
    for (const { buffer } of [halves, floats]) backend.free(buffer);
  }
}
