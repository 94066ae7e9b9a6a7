// Arithmetic and functions, element by element.
import type { Tensor } from '@warpweft/tensor';
import { accessOf, call, checkActivation, checkSupported, defineArithmetic } from '@warpweft/tensor/internal';
import { describeRows, FLOAT_DTYPES, Operation, resolveOutput, rowSteps } from '@warpweft/tensor/internal';
import type { Activation, Arithmetic, Description, FloatDType, Layout } from '@warpweft/tensor/internal';
import type { RowStep, Signature, UnaryOp } from '@warpweft/tensor/internal';

type Ordered = FloatDType | 'int32';
const ORDERED: readonly Ordered[] = [...FLOAT_DTYPES, 'int32'];

/** `a − b`, broadcast. */
export const sub: Arithmetic<Ordered> = /* @__PURE__ */ defineArithmetic('sub', 'sub', ORDERED);
/** `a · b`, broadcast. */
export const mul: Arithmetic<Ordered> = /* @__PURE__ */ defineArithmetic('mul', 'mul', ORDERED);
/** `a / b`, broadcast. */
export const div: Arithmetic<FloatDType> = /* @__PURE__ */ defineArithmetic('div', 'div', FLOAT_DTYPES);
/** The larger of `a` and `b`, broadcast; NaN if either is. */
export const maximum: Arithmetic<Ordered> = /* @__PURE__ */ defineArithmetic('maximum', 'max', ORDERED);
/** The smaller of `a` and `b`, broadcast; NaN if either is. */
export const minimum: Arithmetic<Ordered> = /* @__PURE__ */ defineArithmetic('minimum', 'min', ORDERED);

function describeUnary(name: string, steps: readonly RowStep[], { inputs, out: given }: Signature): Description {
  const [x] = inputs as readonly Layout[];
  const { shape } = x;
  const out = resolveOutput(name, given, checkSupported(name, x.dtype), shape);
  return describeRows({ name, steps, shape, accesses: [accessOf(0, x, shape), accessOf('out', out, shape)], out });
}

/** `out` may be exactly `x`. */
type Unary = <D extends FloatDType>(x: Tensor<D>, options?: { out?: Tensor<D> }) => Tensor<D>;

function defineUnary(name: UnaryOp): Unary {
  const steps = rowSteps((row) => row.store(1, row.unary(name, row.load(0))));
  const describe = (signature: Signature): Description => describeUnary(name, steps, signature);
  const operation = new Operation({ name, required: ['x'], inPlace: ['x'], describe });
  return (x, options) => call(operation, [x], options);
}

export const exp: Unary = /* @__PURE__ */ defineUnary('exp');
/** The natural logarithm. */
export const log: Unary = /* @__PURE__ */ defineUnary('log');
export const sqrt: Unary = /* @__PURE__ */ defineUnary('sqrt');
export const abs: Unary = /* @__PURE__ */ defineUnary('abs');

const activateOperation = /* @__PURE__ */ new Operation({
  name: 'activate',
  required: ['x'],
  inPlace: ['x'],
  argument: 'activation',
  describe(signature) {
    const dtype = checkSupported('activate', (signature.inputs[0] as Layout).dtype);
    const { activation, slope } = checkActivation('activate', signature.options.activation, dtype);
    const steps = rowSteps((row) => row.store(1, row.activate(row.load(0), activation, slope)));
    return describeUnary('activate', steps, signature);
  },
});

/** Any activation that a product's epilogue takes. `out` may be exactly `x`. */
export function activate<D extends FloatDType>(
  x: Tensor<D>,
  activation: Activation,
  options?: { out?: Tensor<D> },
): Tensor<D> {
  return call(activateOperation, [x], options, activation);
}
