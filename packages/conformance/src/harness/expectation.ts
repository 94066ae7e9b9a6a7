// A problem's values, and what each kind of kernel has to make of them. Nothing is computed twice.
import { isIntegral } from '@warpweft/dtype/internal';
import type { Plan } from '@warpweft/tensor';

import { estimateSums, type Estimate } from '../reference/contraction.js';
import { estimateResult, sequentialResult, type HostEpilogue } from '../reference/epilogue.js';
import { broadcast, type HostArray } from '../reference/host-array.js';
import { exactly, within, type Bounds } from './bounds.js';
import type { Context } from './case.js';
import { operations, type Reference } from './operations.js';
import { namedInputs, storedShapeOf, type OperandDescription, type Problem } from './problem.js';
import { randomArray, wholeArray, type Random } from './random.js';

/** The tolerance grows with the square of the depth. Past this it could hide a missing term, so values are whole. */
const MAX_DEPTH_WITH_FRACTIONS = 400;

function valuesOf(random: Random, { depth, settings }: Problem, operand: OperandDescription): HostArray {
  const { dtype, fill } = operand;
  const shape = storedShapeOf(operand);
  const isWhole = depth > MAX_DEPTH_WITH_FRACTIONS && settings.accumulation !== 'sequential' && !isIntegral(dtype);
  // At this density about half of the sums of bools are zero.
  const array = isWhole
    ? wholeArray(random, dtype, shape)
    : randomArray(random, dtype, shape, Math.sqrt(0.7 / (depth + 1)));
  return fill ? fill(array, random) : array;
}

type Standard = 'sequential' | 'reordered' | 'winograd';

export class Expectation {
  /** What each input stores, by name. */
  readonly stored: ReadonlyMap<string, HostArray>;
  /** What `out` holds beforehand, where the operation reads it. */
  readonly old: HostArray | undefined;
  readonly #reference: Reference;
  readonly #epilogue: HostEpilogue;
  readonly #strictIeee: boolean;
  readonly #isCopy: boolean;
  readonly #bounds = new Map<Standard, Bounds>();
  #sums: Estimate | undefined;

  constructor({ random, profile }: Context, problem: Problem) {
    const { operation, settings, out, addend } = problem;
    const operands = namedInputs(problem);
    const arrays = operands.map(([, operand]) => valuesOf(random, problem, operand));
    const logical = new Map(operands.map(([name, { shape }], index) => [name, broadcast(arrays[index], shape)]));
    this.stored = new Map(operands.map(([name], index) => [name, arrays[index]]));
    this.old = addend === 'out' || settings.accumulate ? valuesOf(random, problem, out) : undefined;
    this.#reference = operations[operation].reference([...logical.values()], settings, this.old);
    this.#epilogue = {
      ...settings,
      bias: logical.get('bias'),
      addend: addend === 'out' ? this.old : logical.get('addend'),
      outDType: out.dtype,
    };
    this.#strictIeee = profile.strictIeee;
    this.#isCopy = operation === 'im2col';
  }

  boundsFor({ precision, sku }: Plan): Bounds {
    const isExact = precision.portableBits || isIntegral(sku.dtype);
    const standard = isExact ? 'sequential' : sku.name.includes('winograd') ? 'winograd' : 'reordered';
    const bounds = this.#bounds.get(standard) ?? this.#compute(standard);
    this.#bounds.set(standard, bounds);
    return bounds;
  }

  #compute(standard: Standard): Bounds {
    const reference = this.#reference;
    if ('values' in reference) return exactly(reference, { signedZeros: this.#isCopy });
    if (standard === 'sequential') return exactly(sequentialResult(reference, this.#epilogue));
    const { values, errors } = (this.#sums ??= estimateSums(reference));
    const transformErrors = standard === 'winograd' ? reference.winogradErrors?.() : undefined;
    const result = estimateResult(
      reference,
      { values, errors: transformErrors ?? errors },
      this.#epilogue,
      this.#strictIeee,
    );
    return within(result, this.#epilogue.outDType, reference.shape);
  }
}
