// Joining tensors is one copy for each, so it needs no kernel of its own.
import type { DType } from '@warpweft/dtype';
import { show } from '@warpweft/dtype/internal';
import type { Tensor } from '@warpweft/tensor';
import { checkApart, checkAxis, checkOptions, commonDType, copyOperation } from '@warpweft/tensor/internal';
import { invalidArgument, misplaced, resolveOutput, sameShape, shapeMismatch } from '@warpweft/tensor/internal';
import { tensorOf, viewOf, type View } from '@warpweft/tensor/internal';

/** The tensors, one after the other along `axis`, by default the first. Their other sizes must agree. */
export function concat<D extends DType>(
  tensors: readonly Tensor<D>[],
  options?: { axis?: number; out?: Tensor<D> },
): Tensor<D> {
  if (!Array.isArray(tensors) || tensors.length === 0)
    throw invalidArgument('concat', `tensors must be an array of at least one tensor, got ${show(tensors)}`);
  const names = Array.from(tensors, (_, index) => `tensors[${index}]`);
  const parts = names.map((name, index) => viewOf('concat', name, tensors[index]));
  const { axis: givenAxis = 0, out: given } = checkOptions('concat', options, ['axis', 'out']);
  const out = given === undefined ? undefined : viewOf('concat', 'out', given);

  const [{ runtime, layout: first }] = parts;
  const axis = checkAxis('concat', givenAxis, first.shape.length);
  if (out && out.runtime !== runtime) throw misplaced('concat', 'out', out, runtime);
  parts.forEach((part, index) => {
    const { shape } = part.layout;
    if (part.runtime !== runtime) throw misplaced('concat', names[index], part, runtime);
    commonDType('concat', { [names[0]]: first, [names[index]]: part.layout });
    if (!sameShape(shape, first.shape.with(axis, shape[axis]))) {
      const problem = `${names[index]} has shape ${show(shape)}, and ${names[0]} ${show(first.shape)}`;
      throw shapeMismatch('concat', `${problem}; they may differ only on axis ${axis}`);
    }
  });
  const length = parts.reduce((total, { layout }) => total + layout.shape[axis], 0);
  const layout = resolveOutput('concat', out?.layout, first.dtype, first.shape.with(axis, length));

  const fill = (result: View): void => {
    let start = 0;
    for (const part of parts) {
      const place = result.derive(layout.arranged(part.layout.shape, layout.strides), start * layout.strides[axis]);
      copyOperation.apply([part], place, [first.dtype]);
      start += part.layout.shape[axis];
    }
  };
  if (!out) return tensorOf(runtime.create(layout, fill));
  parts.forEach((part, index) => checkApart('concat', names[index], part, out, []));
  fill(out);
  return given as Tensor<D>;
}
