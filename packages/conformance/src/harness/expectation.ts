// A problem's values, and what a kernel has to make of them.
import { isIntegral } from '@warpweft/dtype/internal';
import type { Plan } from '@warpweft/tensor';

import { broadcast, type HostArray } from '../reference/host-array.js';
import type { Bounds } from './bounds.js';
import type { Context } from './case.js';
import { storedInputs, storedShapeOf, type OperandDescription, type Problem } from './problem.js';
import { randomArray, randomBlocks, wholeArray, type Random } from './random.js';
import type { Expected } from './record.js';

/** The tolerance grows with the square of the depth. Past this it could hide a missing term, so values are whole. */
const MAX_DEPTH_WITH_FRACTIONS = 400;

function valuesOf(random: Random, { depth, settings }: Problem, operand: OperandDescription): HostArray {
  const { dtype, format, domain, fill } = operand;
  const shape = storedShapeOf(operand);
  const isWhole = depth > MAX_DEPTH_WITH_FRACTIONS && settings.accumulation !== 'sequential' && !isIntegral(dtype);
  if (format) return randomBlocks(random, format, shape, isWhole);
  // At this density about half of the sums of bools are zero.
  const array = isWhole
    ? wholeArray(random, dtype, shape)
    : randomArray(random, dtype, shape, Math.sqrt(0.7 / (depth + 1)));
  return [domain, fill].reduce((values, change) => change?.(values, random) ?? values, array);
}

export class Expectation {
  /** What each input stores, by name. */
  readonly stored: ReadonlyMap<string, HostArray>;
  /** What `out` holds beforehand, where the operation reads it. */
  readonly old: HostArray | undefined;
  readonly #expected: Expected;

  constructor({ random, profile }: Context, problem: Problem) {
    const { operation, inputs, inPlace, out } = problem;
    this.stored = new Map(storedInputs(problem).map(([name, input]) => [name, valuesOf(random, problem, input)]));
    const arrays = Object.fromEntries(
      [...this.stored].map(([name, array]) => [name, broadcast(array, inputs[name].shape)]),
    );
    if (inPlace) this.old = arrays[inPlace] = valuesOf(random, problem, { ...inputs[inPlace], ...out, repeats: [] });
    this.#expected = operation.reference(arrays, problem, profile);
  }

  /** Of one of the results. An operation that has plans needs its plan. */
  boundsFor(plan: Plan | undefined, result = 0): Bounds {
    const expected = this.#expected;
    return typeof expected === 'function' ? expected(plan as Plan) : [expected].flat()[result];
  }
}
