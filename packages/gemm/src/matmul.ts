import type { DType } from '@warpweft/dtype';
import { show } from '@warpweft/dtype/internal';
import type { Device, Operand, Plan, Tensor } from '@warpweft/tensor';
import { call, checkOptions, createPlan, invalidArgument, Operation } from '@warpweft/tensor/internal';

import { describeMatmul } from './descriptor.js';
import { EPILOGUE_OPTIONS, EPILOGUE_SCALARS, type EpilogueOptions } from './epilogue.js';
import { REQUEST_OPTIONS, type KernelOptions } from './request.js';

export type MatmulOptions<Out extends DType = DType> = EpilogueOptions<Out> & KernelOptions;

/** What `planMatmul` takes: the operands, as tensors or descriptions, and the options. */
export interface MatmulProblem<D extends DType = DType, Out extends DType = D>
  extends EpilogueOptions<Out, Operand, Operand<Out>>, KernelOptions {
  a: Operand<D>;
  b: Operand<D>;
}

/** What a matmul plan runs on. */
export interface MatmulOperands<D extends DType = DType, Out extends DType = D> {
  a: Tensor<D>;
  b: Tensor<D>;
  bias?: Tensor;
  addend?: Tensor<Out>;
  out?: Tensor<Out>;
}

const operation = /* @__PURE__ */ new Operation({
  name: 'matmul',
  required: ['a', 'b'],
  optional: ['addend', 'bias'],
  inPlace: ['addend'],
  options: [...EPILOGUE_OPTIONS, ...REQUEST_OPTIONS],
  readOptions({ alpha, beta, activation, outDType, accumulation, tile, sku, maxWorkspaceBytes }) {
    return [alpha, beta, activation, outDType, accumulation, tile, sku, maxWorkspaceBytes];
  },
  scalars: EPILOGUE_SCALARS,
  describe: describeMatmul,
});

/** `activation(alpha · a·b + bias + beta · addend)` for `[..., M, K] × [..., K, N]`, with NumPy's shape rules. */
export function matmul<D extends DType, Out extends DType = D>(
  a: Tensor<D>,
  b: Tensor<D>,
  options?: MatmulOptions<Out>,
): Tensor<NoInfer<Out>> {
  return call(operation, [a, b, options?.addend, options?.bias], options);
}

/** `matmul(a, b, { bias, ...options })`. */
export function matmulBias<D extends DType, Out extends DType = D>(
  a: Tensor<D>,
  b: Tensor<D>,
  bias: Tensor,
  options?: Omit<MatmulOptions<Out>, 'bias'>,
): Tensor<NoInfer<Out>> {
  if (bias === undefined)
    throw invalidArgument('matmulBias', `bias must be a tensor, got ${show(bias)}; matmul needs none`);
  if ((options as MatmulOptions | undefined)?.bias !== undefined) {
    checkOptions(
      'matmulBias',
      options,
      operation.optionKeys.filter((key) => key !== 'bias'),
    );
  }
  return call(operation, [a, b, options?.addend, bias], options);
}

/** Chooses a kernel for a matmul, to ask about it, tune it or run it again and again. */
export function planMatmul<D extends DType, Out extends DType = D>(
  device: Device,
  problem: MatmulProblem<D, Out>,
): Plan<MatmulOperands<D, NoInfer<Out>>, NoInfer<Out>> {
  return createPlan(operation, device, problem);
}
