// A few problems that between them have every kind of job and every way of reading b. No size is a multiple of a tile.
import { planConv, planConvTranspose, planConvWeightGrad } from '@warpweft/conv';
import type { DType } from '@warpweft/dtype';
import { planMatmul, type MatmulOptions } from '@warpweft/gemm';
import type { Device, Tensor } from '@warpweft/tensor';

export type Request = Pick<MatmulOptions, 'accumulation' | 'sku' | 'tile' | 'outDType'>;

/** A problem with its operands in place. */
export type Posed = (request?: Request) => { candidates: readonly string[]; run(out?: Tensor): Tensor };

type Make = (shape: number[], constant?: boolean) => Tensor;
type Planner = (device: Device, problem: never) => { candidates: readonly string[]; run(operands: never): Tensor };

function problem(plan: Planner, operandsOf: (make: Make) => object, options: object = {}) {
  return (device: Device, dtype: DType = 'float32', place = (operand: Tensor) => operand): Posed => {
    let seed = 0;
    const operands = operandsOf((shape, constant) =>
      place(device.randn(shape, { seed: ++seed }).cast(dtype, { constant })),
    );
    return (request) => {
      const planned = plan(device, { ...operands, ...options, ...request } as never);
      return { candidates: planned.candidates, run: (out) => planned.run({ ...operands, out } as never) };
    };
  };
}

export const problems = {
  linear: problem(
    planMatmul,
    (make) => ({ a: make([37, 67]), b: make([53, 67], true).transpose(), bias: make([53]) }),
    {
      activation: 'relu',
    },
  ),
  'few rows': problem(planMatmul, (make) => ({ a: make([3, 131]), b: make([131, 101]) })),
  'few rows by a transpose': problem(planMatmul, (make) => ({ a: make([2, 131]), b: make([51, 131]).transpose() })),
  'a long k': problem(planMatmul, (make) => ({ a: make([7, 2311]), b: make([2311, 11]) })),
  'a broadcast batch': problem(planMatmul, (make) => ({ a: make([3, 1, 9, 21]), b: make([5, 21, 19], true) })),
  '3 × 3': problem(
    planConv,
    (make) => ({ input: make([2, 9, 11, 13]), weight: make([19, 9, 3, 3], true), bias: make([19]) }),
    {
      padding: 1,
    },
  ),
  'strided groups': problem(planConv, (make) => ({ input: make([1, 6, 97]), weight: make([10, 3, 5]) }), {
    stride: 2,
    dilation: 3,
    groups: 2,
    padding: 4,
  }),
  depthwise: problem(planConv, (make) => ({ input: make([2, 9, 11, 21]), weight: make([21, 1, 3, 3]) }), {
    groups: 21,
    padding: 'same',
    layout: 'channels-last',
  }),
  'padded patches': problem(planConv, (make) => ({ input: make([1, 11, 13, 9]), weight: make([19, 9, 3, 3], true) }), {
    stride: 2,
    padding: 1,
    layout: 'channels-last',
  }),
  'depthwise planes': problem(
    planConv,
    (make) => ({ input: make([1, 3, 10, 71]), weight: make([3, 1, 5, 4]), bias: make([3]) }),
    { groups: 3, padding: 'same' },
  ),
  'rows with gaps': problem(planConv, (make) => ({ input: make([1, 2, 9, 95]), weight: make([7, 2, 5, 7]) }), {
    stride: 2,
    padding: 3,
  }),
  transposed: problem(planConvTranspose, (make) => ({ input: make([1, 5, 7, 9]), weight: make([5, 7, 3, 3]) }), {
    stride: 2,
    padding: 1,
  }),
  'weight gradient': problem(
    planConvWeightGrad,
    (make) => ({ input: make([2, 5, 9, 11]), outputGrad: make([2, 7, 9, 11]) }),
    {
      weightShape: [7, 5, 3, 3],
      padding: 1,
    },
  ),
};
