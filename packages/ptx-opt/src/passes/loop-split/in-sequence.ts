// Splits the usual loop, `for (…; i < n; i += step)` with a test of i itself, at the least cost:
//
//     if (i < bound) { do { below } while (i < min(bound, n));  if (!(i < n)) leave; }
//     do { above } while (i < n);
//
// If i could wrap around to below the bound, the second loop stops before it does, and the choice is made again.
import { negatePredicate } from '../../syntax/operands.js';
import type { Instruction, Operand, Register } from '../../syntax/tree.js';
import type { Side } from './comparison.js';
import type { CountedLoop } from './counted-loop.js';
import { checkExit, outcomesOf, until, type Split } from './handover.js';
import { IntegerEmitter, largest, wrap, type IntegerType } from './integers.js';
import type { Piece } from './pieces.js';
import { emitExpression } from './expression.js';
import { alignSplitPoint } from './rules.js';
import { distance } from './split-point.js';

/** Whether the exit test bounds the very value that the body will test next. */
export function fitsSequence({ counted: { exit, isTopTested }, point: { lowest: test, span } }: Split): boolean {
  const isSameCounter = exit.counter.root === test.counter.root && exit.type.signed === test.type.signed;
  return (
    isSameCounter && span === 0n && exit.relation !== 'ne' && distance(test, exit) === (isTopTested ? 0n : exit.step)
  );
}

export function inSequence(split: Split, dispatch: string): Piece[] {
  const { counted, point, copier, edit } = split;
  const { exit } = counted;
  const [lower, check, upper] = ['below', 'check', 'above'].map((purpose) => edit.newLabel(purpose));
  const code: Instruction[] = [];
  const integers = new IntegerEmitter(exit.type, edit, code);
  const { bound, below } = splitPointOf(split, integers);
  const limit = emitExpression(exit.bound.expression, integers);
  const stop = clamp(bound, below, limit, exit.relation, integers);
  const startsBelow = integers.compare(
    below,
    emitExpression(point.lowest.counter.expression, integers),
    bound,
    'below',
  );
  return [
    { label: dispatch, statements: code, branch: { guard: negatePredicate(startsBelow), target: upper }, next: lower },
    ...copier.copyLoop({
      start: lower,
      outcomes: outcomesOf(point, true),
      until: until(split, exit.relation, stop, check),
    }),
    ...checkExit(split, check, upper),
    ...(mayWrap(split)
      ? upToWrap(split, upper, limit, dispatch)
      : copier.copyLoop({ start: upper, outcomes: outcomesOf(point, false) })),
  ];
}

function mayWrap({ counted, point: { lowest: test } }: Split): boolean {
  const { exit, isTopTested } = counted;
  const lastToStay = (constantOf(exit.bound, exit.type) ?? largest(exit.type)) - (exit.relation === 'lt' ? 1n : 0n);
  // The first iteration of a loop that is tested at the bottom has passed no test.
  const first = isTopTested ? lastToStay : firstValueOf(counted, test.counter, test.type);
  return first === undefined || [first, lastToStay].some((value) => value + exit.step > largest(exit.type));
}

/** The second loop, for as long as the counter can take another step. From beyond that, it runs one iteration. */
function upToWrap(split: Split, label: string, limit: Operand, dispatch: string): Piece[] {
  const {
    counted: { exit },
    point,
    copier,
    edit,
  } = split;
  const [start, check] = ['above', 'check'].map((purpose) => edit.newLabel(purpose));
  const code: Instruction[] = [];
  const integers = new IntegerEmitter(exit.type, edit, code);
  const lastSafe = largest(exit.type) - exit.step;
  const inclusion = exit.relation === 'le' ? 1n : 0n;
  const end = integers.plus(integers.compute('min', [limit, integers.literal(lastSafe + 1n - inclusion)]), inclusion);
  const isSafe = integers.compare(
    'le',
    emitExpression(point.lowest.counter.expression, integers),
    integers.literal(lastSafe),
    'safe',
  );
  const smallest = integers.literal(largest(exit.type) + 1n);
  const stop = integers.compute('selp', [end, smallest, isSafe], 'stop');
  return [
    { label, statements: code, next: start },
    ...copier.copyLoop({ start, outcomes: outcomesOf(point, false), until: until(split, 'lt', stop, check) }),
    ...checkExit(split, check, dispatch),
  ];
}

/** The bound itself, or, when everything is constant, the first value of the counter that is not below it. */
function splitPointOf(split: Split, integers: IntegerEmitter): { bound: Operand; below: string } {
  const { lowest: test, below } = split.point;
  const [first, bound] = [firstValueOf(split.counted, test.counter, test.type), constantOf(test.bound, test.type)];
  // A counter that wraps may come back out of step.
  if (first !== undefined && bound !== undefined && !mayWrap(split)) {
    const aligned = alignSplitPoint(below === 'le' ? bound + 1n : bound, first, test.step);
    if (aligned <= largest(test.type)) return { bound: integers.literal(aligned), below: 'lt' };
  }
  return { bound: emitExpression(test.bound.expression, integers), below };
}

/** The limit for `relation` that keeps the counter both below the bound and within the loop's own limit. */
function clamp(bound: Operand, below: string, limit: Operand, relation: string, integers: IntegerEmitter): Register {
  if (below === 'le' && relation === 'lt') {
    // bound + 1 is only chosen when it cannot overflow.
    return integers.compute(
      'selp',
      [integers.plus(bound, 1n), limit, integers.compare('lt', bound, limit, 'first')],
      'stop',
    );
  }
  // bound - 1 is only used when the counter is below the bound, so it cannot underflow.
  return integers.compute('min', [integers.plus(bound, below === relation ? 0n : -1n), limit], 'stop');
}

function constantOf({ root, offset }: Partial<Side>, type: IntegerType): bigint | undefined {
  return root === undefined && offset !== undefined ? wrap(type, offset) : undefined;
}

function firstValueOf({ induction }: CountedLoop, { root, offset = 0n }: Side, type: IntegerType): bigint | undefined {
  const initial = induction.initialValueOf(root);
  return initial && constantOf({ root: initial.root, offset: initial.offset + offset }, type);
}
