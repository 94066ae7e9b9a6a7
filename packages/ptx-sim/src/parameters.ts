// Packs a launch's arguments into the kernel's parameter space.
import { show, viewBytes } from '@warpweft/dtype/internal';
import { floatLiteral } from '@warpweft/ptx-opt/internal';

import { invalidArgument } from './launch-options.js';
import { bitsOfLiteral, storeBits } from './program/literals.js';
import type { Parameter, DecodedKernel } from './program/program.js';
import { isFloat } from './program/types.js';

/** Gives a typed array an address for the length of the launch. */
export type MapArray = (array: ArrayBufferView, name: string) => bigint;

export function packParameters(
  { entry, parameters, parameterBytes }: DecodedKernel,
  args: unknown,
  map: MapArray,
): ArrayBuffer {
  if (!Array.isArray(args)) throw invalidArgument(`args must be an array, not ${show(args)}`);
  if (args.length !== parameters.length) {
    const names = parameters.map(({ variable }) => `.${variable.type} ${variable.name}`).join(', ');
    throw invalidArgument(`${entry.name} takes ${parameters.length} arguments (${names}), not ${args.length}`);
  }
  const packed = new Uint8Array(parameterBytes);
  parameters.forEach((parameter, index) => {
    const value: unknown = args[index];
    const { variable, offset, bytes } = parameter;
    const view =
      ArrayBuffer.isView(value) && variable.dimensions.length > 0 && viewBytes(`launch: args[${index}]`, value);
    if (view && view.length === bytes) {
      packed.set(view, offset);
      return;
    }
    const bits =
      ArrayBuffer.isView(value) && isPointer(parameter) ? map(value, `args[${index}]`) : scalarBits(value, parameter);
    if (bits === undefined) {
      throw invalidArgument(`args[${index}] is ${show(value)}, but ${variable.name} takes ${describe(parameter)}`);
    }
    storeBits(packed, offset, bytes, bits);
  });
  return packed.buffer;
}

function isPointer({ variable, bytes }: Parameter): boolean {
  return bytes === 8 && variable.dimensions.length === 0 && !isFloat(variable.type);
}

/** Compilers declare signed parameters as unsigned, so an integer may fit either way. */
function scalarBits(value: unknown, parameter: Parameter): bigint | undefined {
  const { variable, bytes } = parameter;
  if (value === null) return isPointer(parameter) ? 0n : undefined;
  if ((typeof value !== 'number' && typeof value !== 'bigint') || bytes > 16) return undefined;
  const isFraction = typeof value === 'number' && !Number.isInteger(value);
  const isUntyped = (variable.type === 'b32' || variable.type === 'b64') && variable.dimensions.length === 0;
  if (isFloat(variable.type) || (isFraction && isUntyped))
    return bitsOfLiteral(floatLiteral(Number(value), 64), variable.type);
  if (isFraction) return undefined;
  const integer = BigInt(value);
  return integer === BigInt.asIntN(8 * bytes, integer) || integer === BigInt.asUintN(8 * bytes, integer)
    ? integer
    : undefined;
}

function describe(parameter: Parameter): string {
  const { variable, bytes } = parameter;
  if (variable.dimensions.length > 0) return `a view of exactly ${bytes} bytes`;
  if (isFloat(variable.type)) return 'a number';
  return `${isPointer(parameter) ? 'a typed array or ' : ''}an integer of ${8 * bytes} bits`;
}
