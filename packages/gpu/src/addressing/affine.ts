// Affine functions of loop counters. Every coordinate that a matmul, a convolution or a fold touches is one.

export class Affine {
  readonly constant: number;
  readonly coefficients: ReadonlyMap<Affine, number>;

  /** Without coefficients, a new variable. */
  constructor(constant: number, coefficients?: ReadonlyMap<Affine, number>) {
    this.constant = constant;
    this.coefficients = coefficients ?? new Map([[this, 1]]);
  }

  times(factor: number): Affine {
    const scaled = [...this.coefficients].map(([counter, coefficient]) => [counter, coefficient * factor] as const);
    return new Affine(this.constant * factor, new Map(scaled));
  }

  plus(other: Affine | number): Affine {
    if (typeof other === 'number') return new Affine(this.constant + other, this.coefficients);
    const sum = new Map(this.coefficients);
    for (const [counter, coefficient] of other.coefficients) sum.set(counter, this.along(counter) + coefficient);
    return new Affine(this.constant + other.constant, sum);
  }

  /** How much it grows for each step of `counter`. */
  along(counter: Affine): number {
    return this.coefficients.get(counter) ?? 0;
  }
}

/** A variable that runs from 0 up to `size`. */
export class Counter extends Affine {
  readonly size: number;

  constructor(size: number) {
    super(0);
    this.size = size;
  }
}

/** How many combinations the counters have. */
export function countOf(counters: readonly Counter[]): number {
  return counters.reduce((count, { size }) => count * size, 1);
}
