// Row programs: element-wise operations, reductions, softmax, norms and rope, each as a short list of vector steps.
// A contract writes the list once, and every backend runs or prints it.
import type { ActivationName } from './activation.js';

/** The place in the list of the step that makes a value. A step uses only earlier ones. */
export type RowValue = number;

export type UnaryOp = 'exp' | 'log' | 'sqrt' | 'abs';
/** `max` and `min` give NaN if either value is NaN. Integers wrap. */
export type BinaryOp = 'add' | 'sub' | 'mul' | 'div' | 'max' | 'min';
/**
 * A sum of nothing is 0, and the others never get an empty row. NaN wins `max`, `min` and `argmax`. The last gives the
 * row-major index of the first largest value, which may only be stored.
 */
export type Reduction = 'sum' | 'max' | 'min' | 'argmax';

/**
 * A value has either one number for each element, or one for the whole row: reductions, `scalar`, `constant` and
 * `length` do, and whatever is made of those alone. Every step rounds to the descriptor's dtype.
 */
export type RowStep =
  | { readonly op: 'load'; readonly access: number }
  | { readonly op: 'store'; readonly access: number; readonly a: RowValue }
  /** One of the run's `scalars`. */
  | { readonly op: 'scalar'; readonly index: number }
  | { readonly op: 'constant'; readonly value: number }
  /** How many elements a row has. */
  | { readonly op: 'length' }
  | { readonly op: UnaryOp; readonly a: RowValue }
  | { readonly op: BinaryOp; readonly a: RowValue; readonly b: RowValue }
  | { readonly op: 'activate'; readonly a: RowValue; readonly activation: ActivationName; readonly slope: number }
  | { readonly op: 'reduce'; readonly a: RowValue; readonly reduction: Reduction };

/** Each method appends a step, and gives its value. */
export class RowBuilder {
  readonly steps: RowStep[] = [];

  load(access: number): RowValue {
    return this.#append({ op: 'load', access });
  }

  store(access: number, a: RowValue): void {
    this.#append({ op: 'store', access, a });
  }

  scalar(index: number): RowValue {
    return this.#append({ op: 'scalar', index });
  }

  constant(value: number): RowValue {
    return this.#append({ op: 'constant', value });
  }

  unary(op: UnaryOp, a: RowValue): RowValue {
    return this.#append({ op, a });
  }

  binary(op: BinaryOp, a: RowValue, b: RowValue): RowValue {
    return this.#append({ op, a, b });
  }

  add(a: RowValue, b: RowValue): RowValue {
    return this.binary('add', a, b);
  }

  sub(a: RowValue, b: RowValue): RowValue {
    return this.binary('sub', a, b);
  }

  mul(a: RowValue, b: RowValue): RowValue {
    return this.binary('mul', a, b);
  }

  div(a: RowValue, b: RowValue): RowValue {
    return this.binary('div', a, b);
  }

  activate(a: RowValue, activation: ActivationName, slope: number): RowValue {
    return this.#append({ op: 'activate', a, activation, slope });
  }

  reduce(reduction: Reduction, a: RowValue): RowValue {
    return this.#append({ op: 'reduce', a, reduction });
  }

  mean(a: RowValue): RowValue {
    return this.div(this.reduce('sum', a), this.#append({ op: 'length' }));
  }

  #append(step: RowStep): RowValue {
    return this.steps.push(step) - 1;
  }
}

export function rowSteps(write: (row: RowBuilder) => void): readonly RowStep[] {
  const row = new RowBuilder();
  write(row);
  return row.steps;
}
