// Softmax, and the two norms.
import { show } from '@warpweft/dtype/internal';
import type { Tensor } from '@warpweft/tensor';
import { accessOf, call, checkAxis, checkOperandDType, checkSupported, describeRows } from '@warpweft/tensor/internal';
import { invalidArgument, Operation, resolveOutput, rowSteps, sameShape } from '@warpweft/tensor/internal';
import { shapeMismatch, type FloatDType, type Layout, type RowBuilder, type RowValue } from '@warpweft/tensor/internal';

const softmaxOperation = /* @__PURE__ */ new Operation({
  name: 'softmax',
  required: ['x'],
  inPlace: ['x'],
  options: ['axis'],
  describe({ inputs, out: given, options: { axis = -1 } }) {
    const [x] = inputs as readonly Layout[];
    const { shape } = x;
    const out = resolveOutput('softmax', given, checkSupported('softmax', x.dtype), shape);
    const steps = rowSteps((row) => {
      const value = row.load(0);
      const weight = row.unary('exp', row.sub(value, row.reduce('max', value)));
      row.store(1, row.mul(weight, row.div(row.constant(1), row.reduce('sum', weight))));
    });
    const along = [checkAxis('softmax', axis, shape.length)];
    const accesses = [accessOf(0, x, shape), accessOf('out', out, shape)];
    return describeRows({ name: 'softmax', steps, shape, along, accesses, out });
  },
});

/** `exp(x) / sum(exp(x))` along `axis`, by default the last, without overflow. `out` may be exactly `x`. */
export function softmax<D extends FloatDType>(x: Tensor<D>, options?: { axis?: number; out?: Tensor<D> }): Tensor<D> {
  return call(softmaxOperation, [x], options);
}

/** Gives the values to scale, and the mean of their squares. */
type Moments = (row: RowBuilder, x: RowValue) => [centered: RowValue, variance: RowValue];

const aboutZero: Moments = (row, x) => [x, row.mean(row.mul(x, x))];

/**
 * The corrected two-pass algorithm (Chan, Golub and LeVeque, 1983). Where the mean dwarfs the spread, its own rounding
 * is much of the spread. The deviations from it are exact, though, and their mean is what it is off by.
 */
const aboutMean: Moments = (row, x) => {
  const deviation = row.sub(x, row.mean(x));
  const excess = row.mean(deviation);
  const variance = row.sub(row.mean(row.mul(deviation, deviation)), row.mul(excess, excess));
  return [row.sub(deviation, excess), row.binary('max', variance, row.constant(0))];
};

const isEpsilon = (value: unknown): value is number => Number.isFinite(value) && (value as number) >= 0;

function defineNorm(name: string, moments: Moments, optional: readonly string[], defaultEpsilon: number): Operation {
  return new Operation({
    name,
    required: ['x'],
    optional,
    inPlace: ['x'],
    options: ['epsilon'],
    scalars: ['epsilon'],
    describe({ inputs, out: given, options: { epsilon = defaultEpsilon } }) {
      const [x, weight, bias] = inputs as readonly [Layout, Layout?, Layout?];
      const { dtype, shape } = x;
      const out = resolveOutput(name, given, checkSupported(name, dtype), shape);
      if (shape.length === 0) throw shapeMismatch(name, 'x is a scalar, and has no last axis to normalise');
      if (!isEpsilon(epsilon))
        throw invalidArgument(name, `epsilon must be a finite number that is not negative, got ${show(epsilon)}`);

      const accesses = [accessOf(0, x, shape), accessOf('out', out, shape)];
      const parameter = (operand: number, layout: Layout): number => {
        const role = optional[operand - 1];
        checkOperandDType(name, role, layout.dtype, [dtype, 'float32']);
        if (sameShape(layout.shape, shape.slice(-1))) return accesses.push(accessOf(operand, layout, shape)) - 1;
        const problem = `${role} has shape ${show(layout.shape)}, but must have shape ${show(shape.slice(-1))}`;
        throw shapeMismatch(name, `${problem}, the last axis of x`);
      };
      const steps = rowSteps((row) => {
        const [centered, variance] = moments(row, row.load(0));
        let y = row.mul(centered, row.div(row.constant(1), row.unary('sqrt', row.add(variance, row.scalar(0)))));
        if (weight) y = row.mul(y, row.load(parameter(1, weight)));
        if (bias) y = row.add(y, row.load(parameter(2, bias)));
        row.store(1, y);
      });
      const along = [shape.length - 1];
      return describeRows({ name, steps, shape, along, accesses, out, scalars: [epsilon], acceptsScalar: isEpsilon });
    },
  });
}

const layerNormOperation = /* @__PURE__ */ defineNorm('layerNorm', aboutMean, ['weight', 'bias'], 1e-5);
const rmsNormOperation = /* @__PURE__ */ defineNorm('rmsNorm', aboutZero, ['weight'], 1e-6);

interface NormOptions<D extends FloatDType> {
  /** One factor for each element of the last axis. */
  weight?: Tensor<NoInfer<D> | 'float32'>;
  epsilon?: number;
  /** May be exactly `x`. */
  out?: Tensor<D>;
}

/** `(x − mean) / sqrt(variance + epsilon) · weight + bias` over the last axis. `epsilon` is 1e-5 by default. */
export function layerNorm<D extends FloatDType>(
  x: Tensor<D>,
  options?: NormOptions<D> & { bias?: Tensor<NoInfer<D> | 'float32'> },
): Tensor<D> {
  return call(layerNormOperation, [x, options?.weight, options?.bias], options);
}

/** `x / sqrt(mean(x²) + epsilon) · weight` over the last axis. `epsilon` is 1e-6 by default. */
export function rmsNorm<D extends FloatDType>(x: Tensor<D>, options?: NormOptions<D>): Tensor<D> {
  return call(rmsNormOperation, [x, options?.weight], options);
}
