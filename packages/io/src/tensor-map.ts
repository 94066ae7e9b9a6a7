// What a file holds, by name, with lookups that check what they give.
import { WarpweftError, type DType } from '@warpweft/dtype';
import { checkDType, show } from '@warpweft/dtype/internal';
import { QuantizedMatrix } from '@warpweft/quant';
import { NARROW_FLOATS } from '@warpweft/quant/internal';
import type { Tensor } from '@warpweft/tensor';
import { invalidArgument } from '@warpweft/tensor/internal';

export type Loaded = Tensor | QuantizedMatrix;

/** What `linear` takes beside a float32 input. */
type WeightDType = 'float32' | (typeof NARROW_FLOATS)[number];

export class TensorMap extends Map<string, Loaded> {
  /** The tensor of that name. It is an error if there is none, if it is quantised, or if its dtype is not `dtype`. */
  tensor<D extends DType = DType>(name: string, dtype?: D): Tensor<NoInfer<D>> {
    const found = this.#find('tensor', name);
    if (!(found instanceof QuantizedMatrix))
      return checked('tensor', name, found, dtype === undefined ? undefined : [dtype]);
    const problem = `${show(name)} is a ${found.format} matrix; take it with weight(), and dequantize() it for a tensor`;
    throw new WarpweftError('DTYPE_MISMATCH', `tensor: ${problem}`);
  }

  /** A weight for `linear` or a table for `gather`: a quantised matrix, or a tensor of floats, of `dtype` if that is given. */
  weight<D extends WeightDType = WeightDType>(name: string, dtype?: D): Tensor<NoInfer<D>> | QuantizedMatrix {
    const found = this.#find('weight', name);
    if (found instanceof QuantizedMatrix) return found;
    return checked('weight', name, found, dtype === undefined ? ['float32', ...NARROW_FLOATS] : [dtype]);
  }

  #find(operation: string, name: string): Loaded {
    const found = this.get(name);
    if (found) return found;
    const names = [...this.keys()];
    const below = typeof name === 'string' ? names.filter((other) => other.startsWith(`${name}.`)) : [];
    throw invalidArgument(
      operation,
      `there is no tensor ${show(name)}; there are ${show(below.length > 0 ? below : names)}`,
    );
  }
}

function checked<D extends DType>(
  operation: string,
  name: string,
  tensor: Tensor,
  allowed?: readonly DType[],
): Tensor<D> {
  if (!allowed || allowed.some((dtype) => checkDType(operation, dtype) === tensor.dtype)) return tensor as Tensor<D>;
  const problem = `${show(name)} is ${tensor.dtype}, not ${allowed.join(' or ')}; the dtype option of loadTensors converts floats`;
  throw new WarpweftError('DTYPE_MISMATCH', `${operation}: ${problem}`);
}
