// The functions behind CUDA's printf and assert, which the driver supplies.
import { printable } from '@warpweft/dtype/internal';

import type { Warp } from '../machine/warp.js';
import { Pointer } from '../memory/pointer.js';
import { siteOf } from '../memory/shadow.js';
import { alignUp, lowestBit } from '../numbers/bits.js';
import type { Decoder } from '../program/decoder.js';
import { Unimplemented } from '../program/modifiers.js';
import type { Behavior, Slot } from '../program/program.js';
import type { Register } from '../program/registers.js';
import { formatText } from './format-text.js';

/** One thread's view of its arguments, and of the memory that they point to. */
class Caller {
  readonly warp: Warp;
  readonly lane: number;
  private readonly pointer: Pointer;

  /** `zero` is a register that holds 0, from which a pointer reaches any address. */
  constructor(warp: Warp, lane: number, zero: Register) {
    this.warp = warp;
    this.lane = lane;
    this.pointer = new Pointer('generic', zero, 0, siteOf(warp.operation.line));
  }

  argument(slot: Slot): number {
    if (!('address' in slot)) return this.warp.valueOf(slot, this.lane);
    const { view } = this.warp.frameOf(this.lane);
    const bytes = new Uint8Array(view.buffer, slot.address, Math.min(slot.bytes, 8));
    return bytes.reduceRight((value, byte) => value * 256 + byte, 0);
  }

  read(address: number, bytes: number): DataView {
    const offset = this.pointer.read(this.warp, this.lane, bytes, address);
    return new DataView(this.pointer.segment.view.buffer, offset, bytes);
  }

  string(address: number): string {
    const bytes: number[] = [];
    for (let byte; (byte = this.read(address + bytes.length, 1).getUint8(0)) !== 0;) bytes.push(byte);
    return new TextDecoder().decode(Uint8Array.from(bytes));
  }
}

function vprintf(caller: Caller, [format, values]: readonly Slot[]): void {
  let address = caller.argument(values);
  const next = (bytes: number): DataView => {
    address = alignUp(address, bytes) + bytes;
    return caller.read(address - bytes, bytes);
  };
  caller.warp.block.grid.options.print(
    formatText(caller.string(caller.argument(format)), next, (at) => caller.string(at)),
  );
}

function assertFail(caller: Caller, args: readonly Slot[]): void {
  const [message, file, line] = args.map((slot) => caller.argument(slot));
  const problem = `assertion "${caller.string(message)}" failed at ${caller.string(file)}:${line}`;
  throw caller.warp.fault(caller.lane, 'trap', printable(problem));
}

export function callSystem(decoder: Decoder, name: string, args: readonly Slot[], results: readonly Slot[]): Behavior {
  const run =
    name === 'vprintf' && args.length === 2 ? vprintf : name === '__assertfail' && args.length === 5 && assertFail;
  if (!run) throw new Unimplemented(`${name} is not defined in this module`);
  const zero = decoder.source({ kind: 'integer', value: 0n }, 'u64');
  return {
    execute: (warp, lanes) => {
      for (let rest = lanes; rest !== 0; rest &= rest - 1) {
        run(new Caller(warp, lowestBit(rest), zero), args);
        warp.calls.returnZero(lowestBit(rest), results);
      }
    },
  };
}
