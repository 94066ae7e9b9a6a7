import { WarpweftError } from '@warpweft/dtype';
import { checkAxis, type Shape } from '@warpweft/tensor/internal';

const MAX_INDEX = 2 ** 31 - 1;

/** An axis whose positions have to fit an int32. */
export function checkIndexedAxis(operation: string, given: unknown, shape: Shape): number {
  const axis = checkAxis(operation, given, shape.length);
  if (shape[axis] <= MAX_INDEX) return axis;
  const problem = `axis ${axis} has ${shape[axis]} elements; the limit of int32 indices is 2^31 - 1`;
  throw new WarpweftError('LIMIT_EXCEEDED', `${operation}: ${problem}`);
}
