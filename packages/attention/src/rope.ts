// Rotary position embedding (Su et al., RoFormer), as a row program over pairs.
import { show } from '@warpweft/dtype/internal';
import type { Tensor } from '@warpweft/tensor';
import { accessOf, call, checkFlag, checkOperandDType, checkSupported } from '@warpweft/tensor/internal';
import { describeRows, Operation, resolveOutput, rowSteps, sameShape, shapeMismatch } from '@warpweft/tensor/internal';
import { startsAt, viewOf, type FloatDType, type Layout, type RowAccess } from '@warpweft/tensor/internal';

const operation = /* @__PURE__ */ new Operation({
  name: 'rope',
  required: ['x', 'cos', 'sin'],
  inPlace: ['x'],
  options: ['interleaved'],
  describe({ inputs, out: given, options }) {
    const [x, cos, sin] = inputs as readonly Layout[];
    const out = resolveOutput('rope', given, checkSupported('rope', x.dtype), x.shape);
    checkOperandDType('rope', 'cos', cos.dtype, [x.dtype, 'float32']);
    checkOperandDType('rope', 'sin', sin.dtype, [x.dtype, 'float32']);
    if (x.shape.length < 2) throw shapeMismatch('rope', `x ${show(x.shape)} must be [..., positions, width]`);
    const [[positions, width], pairs] = [x.shape.slice(-2), cos.shape[1]];
    if (!sameShape(cos.shape, [positions, pairs]) || !sameShape(sin.shape, cos.shape) || 2 * pairs > width) {
      const wanted = `[${positions} positions, at most ${Math.floor(width / 2)} pairs] for x ${show(x.shape)}`;
      throw shapeMismatch('rope', `cos ${show(cos.shape)} and sin ${show(sin.shape)} must both be ${wanted}`);
    }

    const isInterleaved = checkFlag('rope', 'interleaved', options.interleaved);
    const shape = x.shape.with(-1, pairs);
    const halvesOf = (operand: RowAccess['operand'], layout: Layout): RowAccess[] => {
      const stride = layout.strides.at(-1) as number;
      const first = accessOf(
        operand,
        layout.arranged(shape, layout.strides.with(-1, isInterleaved ? 2 * stride : stride)),
        shape,
      );
      return [first, { ...first, offset: isInterleaved ? stride : pairs * stride }];
    };
    const accesses = [...halvesOf(0, x), accessOf(1, cos, shape), accessOf(2, sin, shape), ...halvesOf('out', out)];
    const steps = rowSteps((row) => {
      const [a, b, cosine, sine] = [0, 1, 2, 3].map((access) => row.load(access));
      row.store(4, row.sub(row.mul(a, cosine), row.mul(b, sine)));
      row.store(5, row.add(row.mul(b, cosine), row.mul(a, sine)));
    });
    return describeRows({ name: 'rope', steps, shape, accesses, out });
  },
});

/**
 * Turns pairs of the last axis of `x`, `[..., positions, width]`, by the angles of `cos` and `sin`, `[positions, pairs]`.
 * Pair j is elements j and j + pairs, or with `interleaved` 2j and 2j + 1. `out` may be exactly `x`.
 */
export function rope<D extends FloatDType>(
  x: Tensor<D>,
  cos: Tensor<NoInfer<D> | 'float32'>,
  sin: Tensor<NoInfer<D> | 'float32'>,
  options?: { interleaved?: boolean; out?: Tensor<D> },
): Tensor<D> {
  const result = call<D>(operation, [x, cos, sin], options);
  const turned = 2 * cos.shape[1];
  if (turned < (x.shape.at(-1) as number) && !startsAt(viewOf('rope', 'x', x), viewOf('rope', 'out', result)))
    x.slice(-1, turned).copy({ out: result.slice(-1, turned) });
  return result;
}
