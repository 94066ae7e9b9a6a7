// Seeded choices, and the frame that all random programs share.
import type { LaunchOptions } from '@warpweft/ptx-sim';

export class Random {
  private state: number;

  constructor(seed: number) {
    this.state = Math.imul(seed + 1, 0x9e3779b1);
  }

  /** From 0 to `count - 1`. */
  below(count: number): number {
    this.state = (this.state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(this.state ^ (this.state >>> 16), 0x85ebca6b);
    mixed = Math.imul(mixed ^ (mixed >>> 13), 0xc2b2ae35);
    return ((mixed ^ (mixed >>> 16)) >>> 0) % count;
  }

  chance(percent: number): boolean {
    return this.below(100) < percent;
  }

  pick<T>(choices: readonly T[]): T {
    return choices[this.below(choices.length)];
  }
}

export interface TestKernel {
  readonly ptx: string;
  /** Makes fresh arguments for each run. */
  readonly options: () => LaunchOptions;
}

export const THREADS = 64;

/** A kernel `k(in, out)` with %t = %tid.x, and %in and %out advanced by so many bytes for each thread. */
export function kernel(body: string, strideBytes: number, globals = ''): string {
  return `.version 8.0
.target sm_80
.address_size 64
${globals}
.visible .entry k(.param .u64 input, .param .u64 output) {
.reg .b32 %t;
.reg .b64 %in, %out;
mov.u32 %t, %tid.x;
ld.param.u64 %in, [input];
ld.param.u64 %out, [output];
mad.wide.u32 %in, %t, ${strideBytes}, %in;
mad.wide.u32 %out, %t, ${strideBytes}, %out;
${body}
ret;
}
`;
}
