// Follows values that were never set, and accumulators that a wgmma is still writing, to where they are used.
import { lowestBit } from '../numbers/bits.js';
import type { DecodedInstruction } from '../program/program.js';
import type { KernelFault } from '../fault.js';
import type { Warp } from './warp.js';

/** Why a register holds no value, where that is not simply that nothing has set it. */
export type Absence =
  | { readonly kind: 'derived'; readonly from: number; readonly reader: DecodedInstruction }
  | { readonly kind: 'in flight'; readonly line: number };

/** Applies the operation's policy, given that some operand is unset. Returns the lanes whose results are unset. */
export function spreadUnset(warp: Warp, operation: DecodedInstruction, lanes: number): number {
  const { onUnset, reads, writes } = operation;
  if (onUnset === 'ignores') return 0;
  let unsetLanes = 0;
  let cause: Absence | undefined;
  for (const id of reads) {
    const missing = lanes & ~warp.setLanes[id];
    if (missing === 0) continue;
    const absence = warp.absences[id];
    const isMove = typeof onUnset === 'function';
    if (absence?.kind === 'in flight' && isMove) continue;
    const maySpread = onUnset === 'spreads' && warp.registers[id].isEverSet && absence?.kind !== 'in flight';
    if (!isMove && !maySpread) throw unsetFault(warp, id, missing);
    unsetLanes |= missing;
    cause ??= absence ?? { kind: 'derived', from: id, reader: operation };
  }
  if (unsetLanes !== 0 && typeof onUnset === 'function') unsetLanes = onUnset(warp, lanes) & lanes;
  if (unsetLanes !== 0) for (const id of writes) warp.absences[id] = cause;
  return unsetLanes;
}

/** Blames the instruction that first read the unset value. */
export function unsetFault(warp: Warp, id: number, lanes: number): KernelFault {
  const lane = lowestBit(lanes);
  const absence = warp.absences[id];
  const { name } = warp.registers[id];
  if (!absence) return warp.fault(lane, 'unset-register', `${name} is read before it is set`);
  if (absence.kind === 'in flight') {
    const problem = `${name} is used while the wgmma at line ${absence.line} is still writing it`;
    return warp.fault(lane, 'unfinished-async', `${problem}; commit it and run wgmma.wait_group first`);
  }
  const problem = `${warp.registers[absence.from].name} is read before it is set`;
  const use = `the result is used at line ${warp.operation.line}, as ${name}`;
  return warp.fault(lane, 'unset-register', `${problem}, and ${use}`, absence.reader);
}
