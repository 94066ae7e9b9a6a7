// What a planted fault does to the operands of a run.
import type { Binding } from '@warpweft/tensor/backend';

export type Bound = Binding<Uint8Array>;

export const floats = ({ buffer }: Bound) => new Float32Array(buffer.buffer);
export const mapped = (input: Bound, change: (value: number, index: number) => number) => ({
  ...input,
  buffer: new Uint8Array(floats(input).map(change).buffer),
});
