// What a compiler has made of the microkernels.
import { expect, test } from 'vitest';

import { routinesOf } from './disassembly.js';

const OBJDUMP = { x64: 'objdump', arm64: 'aarch64-linux-gnu-objdump' };
const TILES =
  /^(Broadcast|Mmla|Dot|Stencil)Kernel<.*::Tile<|^ShortDot<|DepthwiseKernel<Plain<(float|double)> >::acrossChannels/;
/** The portable kernels are plain C++, and call the C library. On x86, AVX2 has a 32-bit tile of the same name as theirs. */
const PORTABLE = {
  x64: /Fused<|Unfused<|Plain<unsigned long>/,
  arm64: /Fused<|Unfused<|Plain<unsigned long>|<Plain<unsigned int>, unsigned int, \(Form\)0, 4, 2>/,
};
const MAY_SPILL = [
  // Its outer loop gathers partial sums in an array.
  /^ShortDot</,
  // Few rows, where memory is the limit, and whose arithmetic takes registers of its own.
  /^DotKernel<Plain<unsigned int>|^DotKernel<.*Minifloat<unsigned char/,
  /^BroadcastKernel<(Complexes|Plain<unsigned int>|Plain<float>, Minifloat).*::Tile<[1-3], /,
];

/** `binary` gives the file that holds them. */
export function testHotLoops(
  kernels: string,
  arch: keyof typeof OBJDUMP,
  binary: () => string | Promise<string>,
  timeoutMs = 60_000,
) {
  test(`${kernels} call nothing, and keep their sums in registers`, { timeout: timeoutMs }, async () => {
    const tiles = routinesOf(OBJDUMP[arch], await binary(), TILES).filter(({ name }) => !PORTABLE[arch].test(name));
    expect(tiles.filter(({ hotLoops }) => hotLoops > 0).length).toBeGreaterThan(400);
    expect(tiles.filter(({ calls }) => calls.length > 0)).toEqual([]);
    const strict = tiles.filter(({ name }) => !MAY_SPILL.some((pattern) => pattern.test(name)));
    expect(strict.filter(({ spills }) => spills.length > 0)).toEqual([]);
  });
}
