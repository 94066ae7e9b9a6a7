// Element-wise functions of one operand.
import type { DType } from '@warpweft/dtype';
import * as ops from '@warpweft/ops';

import { activationsOf } from '../cases/epilogues.js';
import { mapped } from '../cases/special-values.js';
import { within } from '../harness/bounds.js';
import type { FullProfile } from '../harness/effort.js';
import type { Fill, Settings } from '../harness/problem.js';
import type { OperationRecord } from '../harness/record.js';
import { accuracyOf, ANYTHING, estimate, type Accuracy, type Estimated } from '../reference/accuracy.js';
import { activationFunction } from '../reference/activation.js';
import { activationErrorOf } from '../reference/epilogue.js';
import { define, holding, onto, type Call, type Definition } from './rows.js';

type Rule = (x: number, accuracy: Accuracy, settings: Settings, strictIeee: boolean) => Estimated;

interface Unary extends Pick<Definition, 'name' | 'call'>, Partial<Omit<Definition, 'name' | 'call'>> {
  readonly rule: Rule;
  readonly domain: Fill;
  /** Arguments that any device has to get right. */
  readonly points: readonly number[];
  readonly settings?: Settings;
}

/** The ends of float32's range, and of float64's, which narrower dtypes round to 0 and infinity. */
const IEEE_POINTS = [
  0,
  1,
  NaN,
  Infinity,
  2 ** -149,
  2 ** -130,
  2 ** -126,
  3.4e38,
  5e-324,
  1.7e308,
  88.72,
  88.73,
  104,
  709.7,
  746,
];

function pointsOf(dtype: DType, { strictIeee }: FullProfile, points: readonly number[], settings?: Settings): Call {
  const all = [...points, ...(strictIeee ? IEEE_POINTS.flatMap((x) => [x, -x]) : [])];
  return onto(holding(dtype, [all.length], all), { settings: { ...settings } });
}

function unary({ rule, domain, points, settings = {}, examples, ...own }: Unary): OperationRecord {
  return define({
    parameters: ['x'],
    inPlace: ['x'],
    forms: [['smoke', (dtype, { m, n }) => onto({ dtype, shape: [m, n], domain }, { settings })]],
    examples: {
      extremes: ['smoke', (dtype, profile) => [pointsOf(dtype, profile, points, settings)]],
      ranks: [
        'light',
        (dtype) => [[], [2, 1, 2, 3, 2, 2, 1, 3]].map((shape) => onto({ dtype, shape, domain }, { settings })),
      ],
      ...examples,
    },
    reference: ({ x: { dtype, shape, values } }, problem, { strictIeee }) => {
      const accuracy = accuracyOf(dtype, strictIeee);
      const at = (index: number): Estimated => rule(values[index] as number, accuracy, problem.settings, strictIeee);
      return within(estimate(values.length, at), dtype, shape);
    },
    ...own,
  });
}

/** From 2⁻¹³ to 2¹³, which float16 holds too. */
const positive = /* @__PURE__ */ mapped((value) => 2 ** (13 * value ** 3));
const spread = /* @__PURE__ */ mapped((value) => 10 * value);
const POSITIVE_POINTS = [
  1,
  1 + 2 ** -23,
  1 - 2 ** -24,
  1.001,
  0.999,
  0.5,
  0.7071,
  0.7072,
  1.4142,
  1.4143,
  2,
  4,
  1e-4,
  65504,
];
const ACTIVATION_POINTS = [0, 1e-4, 0.3, 0.5, 1, 2.99, 3, 3.01, 5.99, 6, 6.01, 9, 20, 90, 200, 6e4].flatMap((x) => [
  x,
  -x,
]);

const activated: Rule = (x, { rounding, underflow, flush }, { activation }, strictIeee) => {
  const error = activationErrorOf(activation, strictIeee ? 2 * rounding : rounding, strictIeee)(x, 0);
  return error === Infinity
    ? ANYTHING
    : [activationFunction(activation)(x), error + (error > 0 ? flush : strictIeee ? 0 : underflow)];
};

export const unaries = {
  exp: unary({
    name: 'exp',
    call: ops.exp,
    rule: (x, accuracy) => [
      Math.exp(x),
      accuracy.exp(x) * Math.exp(x) + (Math.exp(x) < accuracy.flush ? accuracy.flush : 0),
    ],
    domain: spread,
    points: [0, 1e-4, -1e-4, 0.3465, 0.3466, -0.3466, 1, 11, -17, -80, -87.3, -200],
  }),
  log: unary({
    name: 'log',
    call: ops.log,
    rule: (x, accuracy) => [Math.log(x), accuracy.log(x)],
    domain: positive,
    points: POSITIVE_POINTS,
    isSibling: true,
  }),
  sqrt: unary({
    name: 'sqrt',
    call: ops.sqrt,
    rule: (x, accuracy) => [Math.sqrt(x), accuracy.sqrt * Math.sqrt(x)],
    domain: positive,
    points: [0, ...POSITIVE_POINTS],
    isSibling: true,
  }),
  abs: unary({
    name: 'abs',
    call: ops.abs,
    rule: (x) => [Math.abs(x), 0],
    domain: spread,
    points: [0, -1],
    isSibling: true,
  }),
  activate: unary({
    name: 'activate',
    call: ops.activate,
    parameters: ['x', 'activation'],
    rule: activated,
    domain: spread,
    points: ACTIVATION_POINTS,
    settings: { activation: 'hardswish' },
    isSibling: true,
    examples: {
      activations: [
        'light',
        (dtype, profile) =>
          activationsOf(profile, dtype).flatMap((activation) => [
            pointsOf(dtype, profile, ACTIVATION_POINTS, { activation }),
            onto({ dtype, shape: [531], domain: spread }, { settings: { activation } }),
          ]),
      ],
    },
    scalars: [0.1, -2, 0.5].map((leakyRelu) => ({ settings: { activation: { leakyRelu } } })),
    randomOptions: (random, { dtype }, profile) => ({
      settings: { activation: random.pick(activationsOf(profile, dtype)) },
    }),
    refusals: (zeros) => [
      ['INVALID_ARGUMENT', 'an unknown activation', () => ops.activate(zeros([2]), 'soft' as 'relu')],
    ],
  }),
};
