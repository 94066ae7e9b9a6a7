import type { DType } from '@warpweft/dtype';
import { show } from '@warpweft/dtype/internal';
import type { Device, Operand, Plan, Tensor } from '@warpweft/tensor';
import { call, checkOptions, createPlan, invalidArgument, Operation } from '@warpweft/tensor/internal';

import { describeMatmul } from './descriptor.js';
import { EPILOGUE_INPUTS, EPILOGUE_OPTIONS, EPILOGUE_SCALARS, productOperands } from './epilogue.js';
import type { EpilogueOptions, Scaled, WithScale } from './epilogue.js';
import { REQUEST_OPTIONS, type KernelOptions } from './request.js';

export type MatmulOptions<Out extends DType = DType> = EpilogueOptions<Out> & KernelOptions;

/** What `planMatmul` takes: the operands, as tensors or descriptions, and the options. */
export interface MatmulProblem<D extends DType = DType, Out extends DType = D>
  extends EpilogueOptions<Out, Operand, Operand<Out>, Operand<'float32'>>, KernelOptions {
  a: Operand<D>;
  b: Operand<D>;
}

/** What a matmul plan runs on. */
export interface MatmulOperands<D extends DType = DType, Out extends DType = D> {
  a: Tensor<D>;
  b: Tensor<D>;
  bias?: Tensor;
  scale?: Tensor<'float32'>;
  addend?: Tensor<Out>;
  out?: Tensor<Out>;
}

const operation = /* @__PURE__ */ new Operation({
  name: 'matmul',
  required: ['a', 'b'],
  optional: EPILOGUE_INPUTS,
  inPlace: ['addend'],
  options: [...EPILOGUE_OPTIONS, ...REQUEST_OPTIONS],
  readOptions({ alpha, beta, activation, outDType, accumulation, tile, sku, maxWorkspaceBytes }) {
    return [alpha, beta, activation, outDType, accumulation, tile, sku, maxWorkspaceBytes];
  },
  scalars: EPILOGUE_SCALARS,
  describe: describeMatmul,
});

/** `activation(alpha · scale · a·b + bias + beta · addend)` for `[..., M, K] × [..., K, N]`, with NumPy's shape rules. */
export function matmul<D extends DType, Out extends DType = D, S = undefined>(
  a: Tensor<D>,
  b: Tensor<D>,
  options?: MatmulOptions<Out> & WithScale<S>,
): Tensor<Scaled<Out, S>> {
  return call(operation, productOperands(a, b, options), options);
}

/** `matmul(a, b, { bias, ...options })`. */
export function matmulBias<D extends DType, Out extends DType = D, S = undefined>(
  a: Tensor<D>,
  b: Tensor<D>,
  bias: Tensor,
  options?: Omit<MatmulOptions<Out>, 'bias'> & WithScale<S>,
): Tensor<Scaled<Out, S>> {
  if (bias === undefined)
    throw invalidArgument('matmulBias', `bias must be a tensor, got ${show(bias)}; matmul needs none`);
  if ((options as MatmulOptions | undefined)?.bias !== undefined) {
    checkOptions(
      'matmulBias',
      options,
      operation.optionKeys.filter((key) => key !== 'bias'),
    );
  }
  return call(operation, productOperands(a, b, options, bias), options);
}

/** Chooses a kernel for a matmul, to ask about it, tune it or run it again and again. */
export function planMatmul<D extends DType, Out extends DType = D, S = undefined>(
  device: Device,
  problem: MatmulProblem<D, Out> & WithScale<S>,
): Plan<MatmulOperands<D, Scaled<Out, S>>, Scaled<Out, S>> {
  return createPlan(operation, device, problem);
}
