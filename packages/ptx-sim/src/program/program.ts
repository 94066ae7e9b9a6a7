// A kernel as the machine runs it: one flat list of operations, each a closure over the registers that it touches.
import type { Instruction, PtxFunction, Variable } from '@warpweft/ptx-opt';

import type { Warp } from '../machine/warp.js';
import type { Layout } from '../memory/segment.js';
import type { Register, RegisterLayout } from './registers.js';

/** Runs an instruction for the lanes whose bits are set in `lanes`, of which there is at least one. */
export type Execute = (warp: Warp, lanes: number) => void;
export type SelectLanes = (warp: Warp, lanes: number) => number;

/**
 * What an instruction does with an operand that holds no value. Compilers do copy such values, and compute with them
 * on the chance that the result is wanted, so the fault waits until one reaches memory or steers control.
 *
 * - `spreads`: the results are unset too, unless nothing ever sets the operand, which is a fault at once.
 * - `faults`; `ignores`.
 * - A function moves data: it gives the lanes whose results are unset.
 */
export type UnsetPolicy = 'spreads' | 'faults' | 'ignores' | SelectLanes;

/** What an instruction does, as its definition says. */
export interface Behavior {
  readonly execute: Execute;
  /** Defaults to `faults`. */
  readonly onUnset?: UnsetPolicy;
  /** The lanes that must have reached the instruction before any of them runs it. */
  readonly members?: SelectLanes;
}

export interface DecodedInstruction {
  readonly instruction: Instruction;
  readonly line: number;
  readonly guard: Register | undefined;
  /** All ones if the guard is negated. */
  readonly guardFlip: number;
  /** Register ids. */
  readonly reads: readonly number[];
  readonly writes: readonly number[];
  readonly execute: Execute;
  readonly onUnset: UnsetPolicy;
  readonly members: SelectLanes | undefined;
}

/** A place in the list of operations, filled in when the code there is laid out. */
export interface Target {
  pc: number;
}

/** A parameter, result or argument: a register, or bytes of a thread's private memory. */
export type Slot = Register | { readonly address: number; readonly bytes: number };

/** A device function. Its registers and variables exist once per thread, and a recursive call saves them. */
export interface Routine extends Target {
  readonly name: string;
  readonly parameters: readonly Slot[];
  readonly results: readonly Slot[];
  readonly storage: Slot[];
  /** A pointer to one could outlive the saving, so such a function cannot be re-entered. */
  hasLocalVariables: boolean;
}

export interface Parameter {
  readonly variable: Variable;
  readonly offset: number;
  readonly bytes: number;
}

export interface DecodedKernel {
  readonly entry: PtxFunction;
  readonly operations: readonly DecodedInstruction[];
  readonly startPc: number;
  readonly registers: RegisterLayout;
  readonly parameters: readonly Parameter[];
  readonly parameterBytes: number;
  readonly shared: Layout;
  /** Where `.extern .shared` arrays begin. */
  readonly dynamicSharedOffset: number;
  readonly local: Layout;
}

export function sequence(...steps: Execute[]): Execute {
  if (steps.length === 1) return steps[0];
  return (warp, lanes) => {
    for (const step of steps) step(warp, lanes);
  };
}
