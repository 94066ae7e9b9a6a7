// Splits any counted loop. A dispatch counts how many iterations are sure to stay on this side of the split point and
// inside the loop, and runs the matching copy for that long. A count that is too low only costs another dispatch,
// which is also what happens when the counter wraps around.
//
//     do { stop = …; if (i < bound) do { below } while (j != stop); else do { above } while (j != stop); } while (j < n);
//
// An unrolled iteration whose tests disagree runs in a third copy, unchanged.
import type { Instruction, Operand } from '../../syntax/tree.js';
import type { CountedLoop } from './counted-loop.js';
import { checkExit, outcomesOf, until, type Split } from './handover.js';
import { IntegerEmitter, largest } from './integers.js';
import type { Piece } from './pieces.js';
import { emitExpression } from './expression.js';

export function inStretches(split: Split, dispatch: string): Piece[] {
  const { counted, point, copier, edit } = split;
  const { lowest: test, span, below } = point;
  const [lower, mixed, upper, check] = ['below', 'across', 'above', 'check'].map((purpose) => edit.newLabel(purpose));
  const code: Instruction[] = [];
  const integers = new IntegerEmitter(test.type, edit, code);
  const bound = emitExpression(test.bound.expression, integers);
  const low = emitExpression(test.counter.expression, integers);
  const high = integers.plus(low, span);
  const isBelow = integers.compare(below, high, bound, 'below');
  const lastOnThisSide = integers.compute('selp', [
    integers.plus(bound, below === 'lt' ? -1n : 0n),
    integers.literal(largest(test.type)),
    isBelow,
  ]);
  const stop = stopAfter(
    integers.stepsIn(integers.compute('sub', [lastOnThisSide, high]), test.step),
    counted,
    integers,
  );

  const choices = [{ guard: isBelow, target: lower }];
  if (span > 0n) {
    choices.unshift({ guard: integers.compare('lt', high, low, 'wraps'), target: mixed });
    choices.push({ guard: integers.compare(below, low, bound, 'across'), target: mixed });
  }
  const labels = [dispatch, ...choices.slice(1).map(() => edit.newLabel('choice')), upper];
  return [
    ...choices.map((branch, position) => ({
      label: labels[position],
      statements: position === 0 ? code : [],
      branch,
      next: labels[position + 1],
    })),
    ...copier.copyLoop({ start: lower, outcomes: outcomesOf(point, true), until: until(split, 'ne', stop, check) }),
    ...(span > 0n ? copier.copyLoop({ start: mixed, outcomes: new Map(), until: { after: check } }) : []),
    ...copier.copyLoop({ start: upper, outcomes: outcomesOf(point, false), until: until(split, 'ne', stop, check) }),
    ...checkExit(split, check, dispatch),
  ];
}

/** What the exit test will see after `steps` more iterations, or when it may first fail, whichever is sooner. */
function stopAfter(steps: Operand, { exit, isTopTested }: CountedLoop, stepsEmitter: IntegerEmitter): Operand {
  const { type, relation, step } = exit;
  const integers = stepsEmitter.as(type);
  const unsigned = integers.as({ signed: false });
  const next = integers.plus(emitExpression(exit.counter.expression, integers), isTopTested ? step : 0n);
  const limit = emitExpression(exit.bound.expression, integers);
  const stride = step < 0n ? -step : step;
  const gap = integers.compute('sub', step < 0n ? [next, limit] : [limit, next]);

  let passes: Operand;
  if (relation === 'ne') passes = integers.stepsIn(gap, stride);
  else {
    const isStrict = relation === 'lt' || relation === 'gt';
    const count =
      isStrict && stride === 1n
        ? gap
        : integers.plus(integers.stepsIn(integers.plus(gap, isStrict ? -1n : 0n), stride), 1n);
    passes = integers.compute('selp', [count, integers.literal(0n), integers.compare(relation, next, limit, 'stays')]);
  }
  // Narrowing can only lower the count.
  const sourceBits = stepsEmitter.type.bits;
  const resized = sourceBits === type.bits ? steps : unsigned.emit(`cvt.u${type.bits}.u${sourceBits}`, [steps]);
  const count = unsigned.compute('min', [resized, passes], 'count');
  return step === 1n
    ? integers.compute('add', [count, next], 'stop')
    : integers.compute('mad.lo', [count, integers.literal(step), next], 'stop');
}
