// The function form of an operation: tensors in, a tensor out.
import type { DType } from '@warpweft/dtype';

import { checkOptions } from '../options.js';
import type { View } from '../runtime/runtime.js';
import { Tensor, viewOf } from '../tensor.js';
import type { Inputs, Operation } from './operation.js';

/** Checks that the operands are live tensors, and that the required ones are there. */
export function inputViews({ contract, inputNames, packedIndex }: Operation, operands: readonly unknown[]): Inputs {
  const views = new Array<Inputs[number]>(operands.length);
  for (let index = 0; index < operands.length; index++) {
    const isAbsent = operands[index] === undefined && index >= contract.required.length;
    views[index] = isAbsent
      ? undefined
      : viewOf(contract.name, inputNames[index], operands[index], index === packedIndex);
  }
  return views;
}

/** `operands` are in the order of the operation's `inputNames`, and `argument` is the contract's. */
export function call<D extends DType>(
  operation: Operation,
  operands: readonly unknown[],
  options: unknown,
  argument?: unknown,
): Tensor<D> {
  const { name } = operation.contract;
  const inputs = inputViews(operation, operands);
  const given = checkOptions(name, options, operation.optionKeys);
  const settings = operation.settingsOf(given, argument);
  const { out } = given;
  if (out === undefined) return new Tensor(operation.apply(inputs, undefined, settings));
  operation.apply(inputs, viewOf(name, 'out', out), settings);
  return out as Tensor<D>;
}

/** For an operation with several results, which takes no options. If it fails, none of them stays allocated. */
export function callForAll(operation: Operation, operands: readonly unknown[], argument: unknown): Tensor[] {
  const inputs = inputViews(operation, operands);
  const prepared = operation.prepare(inputs, undefined, [argument]);
  const outputs: View[] = [];
  try {
    for (const layout of prepared.description.outputs ?? []) outputs.push((inputs[0] as View).runtime.allocate(layout));
    const first = operation.launch(prepared, inputs, undefined, { ...prepared.extra, outputs });
    return [first, ...outputs].map((view) => new Tensor(view));
  } catch (error) {
    for (const view of outputs) view.dispose();
    throw error;
  }
}
