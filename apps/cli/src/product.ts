// What matmul and conv have in common: the epilogue, the choice of kernel, and the way from files to a file.
import { accumulatorDType, dtypes } from '@warpweft/dtype';
import { escapeControls, show } from '@warpweft/dtype/internal';
import type { MatmulOptions } from '@warpweft/gemm';
import type { QuantizedMatrix } from '@warpweft/quant';
import { WarpweftError, type Device, type Plan, type Tensor } from '@warpweft/tensor';

import { blameOptions, deviceOptions, withDevice } from './backends.js';
import { UsageError, type OptionValues } from './command.js';
import { checkPlain, readTensor, readWeight } from './tensor-input.js';
import { parseDestination, prepareOutput } from './tensor-output.js';
import { activation, choice, integerFrom, real } from './values.js';

export const FILES_HELP =
  'Each tensor is FILE.npy, FILE:NAME in a .npz, .safetensors, GGUF or index file, or - for standard input.';

export const outputOption = {
  output: {
    short: 'o',
    value: 'FILE',
    required: true,
    parse: parseDestination,
    help: 'FILE.npy, FILE.safetensors[:NAME], or - for standard output',
  },
} as const;

export const productOptions = {
  bias: { value: 'TENSOR', parse: String, help: 'one value per output column or channel' },
  addend: { value: 'TENSOR', parse: String, help: 'broadcasts to the result' },
  alpha: { value: 'X', parse: real, help: 'scales the sum (default: 1)' },
  beta: { value: 'X', parse: real, help: 'scales the addend (default: 1)' },
  activation: {
    value: 'NAME',
    parse: activation,
    help: 'relu, relu6, gelu, gelu_tanh, silu, sigmoid, tanh, hardswish, hardsigmoid or leaky_relu[:SLOPE]',
  },
  dtype: { value: 'DTYPE', parse: choice(dtypes), help: 'convert the inputs to this dtype first' },
  'out-dtype': { value: 'DTYPE', parse: choice(dtypes), help: "the result's dtype (default: the inputs')" },
  accumulation: {
    value: 'ORDER',
    parse: choice(['fast', 'sequential']),
    help: 'fast (default), or sequential for the same bits on every CPU',
  },
  sku: { value: 'NAME', parse: String, help: 'force a kernel; --verbose lists the candidates' },
  'max-workspace-bytes': { value: 'N', parse: integerFrom(0), help: 'cap scratch memory' },
  ...deviceOptions,
  verbose: { short: 'v', help: 'report the result, the kernel and its time on standard error' },
} as const;

type ProductValues = OptionValues<typeof outputOption & typeof productOptions>;

/** An operation that is planned, and the two operands to run it on. */
export interface Product<Operands extends object> {
  readonly plan: Plan<Operands & Pick<MatmulOptions, 'bias' | 'addend'>>;
  readonly operands: Operands;
}

type Inputs = readonly [Tensor, Tensor | QuantizedMatrix];

export type Planner = (device: Device, inputs: Inputs, settings: Omit<MatmulOptions, 'out'>) => Product<object>;

export async function runProduct(
  references: readonly string[],
  options: ProductValues,
  planner: Planner,
): Promise<void> {
  if (options.beta !== undefined && !options.addend) throw new UsageError('--beta scales --addend, which is missing');
  await withDevice(options, async (device) => {
    const [first, second] = references;
    const { dtype } = options;
    const inputs = [await readTensor(device, first, dtype), await readWeight(device, second, dtype)] as const;
    const epilogue = await readEpilogue(device, options);
    const { plan, operands } = await blameOptions(() =>
      planner(device, inputs, { ...epilogue, ...settingsOf(options) }),
    );
    const save = await prepareOutput(options.output, {
      shape: plan.outputShape,
      dtype: options['out-dtype'] ?? inputs[0].dtype,
    });

    await Promise.all([plan.ready(), device.synchronize()]);
    const start = performance.now();
    const result = plan.run({ ...operands, ...epilogue });
    await device.synchronize();
    const milliseconds = performance.now() - start;
    await save(result);
    if (options.verbose) report(result, plan, milliseconds);
  });
}

/** The second input, where it has to be a tensor of the first one's dtype. */
export function checkAlike([first, second]: readonly string[], inputs: Inputs): Tensor {
  const tensor = checkPlain(second, inputs[1]);
  if (tensor.dtype === inputs[0].dtype) return tensor;
  throw new WarpweftError(
    'DTYPE_MISMATCH',
    `${first} is ${inputs[0].dtype}, but ${second} is ${tensor.dtype}; --dtype converts both to one dtype`,
  );
}

/** With --dtype, the bias becomes the accumulator's dtype, which loses least, and the addend the result's. */
async function readEpilogue(
  device: Device,
  { bias, addend, dtype, ...options }: ProductValues,
): Promise<Pick<MatmulOptions, 'bias' | 'addend'>> {
  return {
    bias: bias ? await readTensor(device, bias, dtype && accumulatorDType(dtype)) : undefined,
    addend: addend ? await readTensor(device, addend, dtype && (options['out-dtype'] ?? dtype)) : undefined,
  };
}

function settingsOf({ alpha, beta, activation, accumulation, sku, ...options }: ProductValues): MatmulOptions {
  return {
    alpha,
    beta,
    activation,
    accumulation,
    sku,
    outDType: options['out-dtype'],
    maxWorkspaceBytes: options['max-workspace-bytes'],
  };
}

function report(
  { dtype, shape, device }: Tensor,
  { sku, candidates }: Pick<Plan, 'sku' | 'candidates'>,
  milliseconds: number,
): void {
  console.error(
    escapeControls(`${dtype} ${show(shape)} by ${sku.name} on ${device.info.name} in ${milliseconds.toFixed(2)} ms`),
  );
  console.error(escapeControls(`candidates: ${candidates.join(', ')}`));
}
