// When each step of a row program can run. A reduction needs the whole row, so a program walks it several times.
import type { RowStep, RowValue } from './steps.js';

/** One walk along a row. Each list is in the program's order. */
export interface RowPass {
  /** The steps with one value for the whole row that become possible before this walk, stores of such values too. */
  readonly before: readonly RowValue[];
  /**
   * The steps for each element, with the reductions and stores that they end in. A step that an earlier walk took is
   * listed again where it is needed again. Empty in a last pass that only finishes and stores what is reduced.
   */
  readonly walk: readonly RowValue[];
}

export function argumentsOf(step: RowStep): RowValue[] {
  return 'b' in step ? [step.a, step.b] : 'a' in step ? [step.a] : [];
}

/** `targets` and all that they are made from, without going behind the values that are `known`. */
export function stepsFor(
  steps: readonly RowStep[],
  targets: readonly RowValue[],
  isKnown: (value: RowValue) => boolean,
): RowValue[] {
  const needed = new Set(targets);
  for (const value of needed) for (const source of argumentsOf(steps[value])) if (!isKnown(source)) needed.add(source);
  return [...needed].sort((left, right) => left - right);
}

export function passesOf(steps: readonly RowStep[]): RowPass[] {
  const passOf: number[] = []; // the first in which the value can be had
  const isPerRow: boolean[] = [];
  for (const step of steps) {
    const sources = argumentsOf(step);
    passOf.push(Math.max(0, ...sources.map((source) => passOf[source])) + (step.op === 'reduce' ? 1 : 0));
    isPerRow.push(step.op === 'reduce' || (step.op !== 'load' && sources.every((source) => isPerRow[source])));
  }
  const values = [...steps.keys()];
  return Array.from({ length: Math.max(...passOf) + 1 }, (_, pass) => {
    const ends = values.filter((value) =>
      steps[value].op === 'reduce'
        ? passOf[value] === pass + 1
        : steps[value].op === 'store' && !isPerRow[value] && passOf[value] === pass,
    );
    return {
      before: values.filter((value) => isPerRow[value] && steps[value].op !== 'reduce' && passOf[value] === pass),
      walk: stepsFor(steps, ends, (value) => isPerRow[value]),
    };
  });
}
