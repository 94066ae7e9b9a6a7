// How one copy of a split loop stops, and hands over to the next.
import type { ResolvedInstruction } from '../../analysis/operations.js';
import { make } from '../../syntax/make.js';
import type { Instruction, Operand, Register } from '../../syntax/tree.js';
import type { Edit } from '../edit.js';
import type { CopyOptions, LoopCopier } from './copier.js';
import type { CountedLoop } from './counted-loop.js';
import { typeName } from './integers.js';
import type { Piece } from './pieces.js';
import { holdsBelow, type SplitPoint } from './split-point.js';

export interface Split {
  readonly counted: CountedLoop;
  readonly point: SplitPoint;
  readonly copier: LoopCopier;
  readonly edit: Edit;
}

/** A loop that is tested at the top has to pass that test before any copy starts. */
export function enter({ counted, copier, edit }: Split, next: string): Piece[] {
  return counted.isTopTested
    ? copier.exitTest({ label: edit.newLabel('entry'), statements: copier.copyLink() }, next)
    : [];
}

/** Makes a copy go on while `counter relation stop` holds. */
export function until(split: Split, relation: string, stop: Operand, after: string): CopyOptions['until'] {
  const guard = split.edit.newRegister('more', { type: 'pred' });
  return { setp: compareCounter(split, guard, relation, stop), guard, after };
}

/** Repeats the loop's own exit test once a copy has stopped, so that the copies need not compute it. */
export function checkExit(split: Split, label: string, next: string): Piece[] {
  const { counted, copier, edit } = split;
  const { exit, host, analysis } = counted;
  const resume = edit.newLabel('resume');
  const rest: Piece = { label: resume, statements: counted.isTopTested ? [] : copier.copyLink(), next };
  if (exit.setp.reads.some((register) => analysis.values.changesBetween(register, exit.setp, host))) {
    return [...copier.exitTest({ label, statements: [] }, resume), rest];
  }
  const stays = edit.newRegister('stays', { type: 'pred' });
  return [
    ...copier.exitTest(
      { label, statements: [compareCounter(split, stays, exit.relation, exit.bound.operand)] },
      resume,
      stays,
    ),
    rest,
  ];
}

function compareCounter(
  { counted: { exit }, copier }: Split,
  result: Register,
  relation: string,
  limit: Operand,
): Instruction {
  return copier.relocate(
    make(`setp.${relation}.${typeName(exit.type)}`, [result, exit.counter.operand, limit]),
    exit.setp,
  );
}

export function outcomesOf({ tests }: SplitPoint, isBelow: boolean): Map<ResolvedInstruction, boolean> {
  return new Map(tests.map((test) => [test.setp, holdsBelow(test) === isBelow]));
}
