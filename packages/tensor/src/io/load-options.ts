// The options that say which tensors of a file are loaded, and as what.
import { WarpweftError, type DType } from '@warpweft/dtype';
import { checkDType, kindOf, show } from '@warpweft/dtype/internal';

import { checkFlag, invalidArgument, type Options } from '../options.js';

export interface LoadOptions {
  readonly constant?: boolean;
  /** What a tensor of floats is converted to. */
  readonly floatDType?: DType;
}

export function checkLoadOptions(operation: string, given: Options): LoadOptions & { names?: ReadonlySet<string> } {
  return {
    constant: checkFlag(operation, 'constant', given.constant),
    floatDType: checkFloatDType(operation, given.dtype),
    names: checkNames(operation, given.names),
  };
}

function checkFloatDType(operation: string, value: unknown): DType | undefined {
  const dtype = value === undefined ? undefined : checkDType(operation, value);
  if (!dtype || kindOf(dtype) === 'float') return dtype;
  const problem = `dtype converts the file's floats and must be a float dtype, got ${dtype}; cast() the tensors instead`;
  throw new WarpweftError('UNSUPPORTED_DTYPE', `${operation}: ${problem}`);
}

function checkNames(operation: string, names: unknown): Set<string> | undefined {
  if (names === undefined) return undefined;
  if (Array.isArray(names) && names.every((name) => typeof name === 'string')) return new Set(names);
  throw invalidArgument(operation, `names must be an array of strings, got ${show(names)}`);
}
