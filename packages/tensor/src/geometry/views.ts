// The arithmetic of views: each function checks its arguments and gives the layout of the view.
import { partsOf, show } from '@warpweft/dtype/internal';

import { checkInteger, invalidArgument, shapeMismatch } from '../options.js';
import { Layout } from './layout.js';
import { broadcastStrides, checkAxis, checkShape, mergeAxes, rowMajorStrides, sizeOf, type Shape } from './shape.js';

export function transpose(layout: Layout, first: unknown, second: unknown): Layout {
  if (first !== -2 || second !== -1) return exchangeAxes(layout, first, second);
  layout.transposed ??= Object.assign(exchangeAxes(layout, first, second), { transposed: layout });
  return layout.transposed;
}

function exchangeAxes(layout: Layout, first: unknown, second: unknown): Layout {
  const rank = layout.shape.length;
  const [i, j] = [checkAxis('transpose', first, rank), checkAxis('transpose', second, rank)];
  const swap = (values: Shape): number[] => values.map((_, axis) => values[axis === i ? j : axis === j ? i : axis]);
  return layout.arranged(swap(layout.shape), swap(layout.strides));
}

export function permute(layout: Layout, axes: unknown): Layout {
  const rank = layout.shape.length;
  const order =
    Array.isArray(axes) && axes.length === rank && Array.from(axes, (axis) => checkAxis('permute', axis, rank));
  if (!order || new Set(order).size !== rank) {
    throw invalidArgument('permute', `axes ${show(axes)} must name each of the ${rank} axes once`);
  }
  const pick = (values: Shape): number[] => order.map((axis) => values[axis]);
  return layout.arranged(pick(layout.shape), pick(layout.strides));
}

export function reshape(layout: Layout, requested: unknown): Layout {
  const inferred = Array.isArray(requested) ? requested.indexOf(-1) : -1;
  if (inferred >= 0 && (requested as Shape).lastIndexOf(-1) !== inferred) {
    throw invalidArgument('reshape', `shape ${show(requested)} may hold only one -1`);
  }
  const shape = checkShape('reshape', inferred < 0 ? requested : (requested as Shape).with(inferred, 1));
  if (inferred >= 0) shape[inferred] = layout.size / sizeOf(shape);
  if (!shape.every(Number.isInteger) || sizeOf(shape) !== layout.size) {
    throw shapeMismatch(
      'reshape',
      `the ${layout.size} elements of ${show(layout.shape)} do not determine and fill ${show(requested)}`,
    );
  }
  const strides = layout.size === 0 ? rowMajorStrides(shape) : splitRuns(layout, shape);
  if (!strides) {
    const source = `${show(layout.shape)} with strides ${show(layout.strides)}`;
    throw invalidArgument('reshape', `no view of ${source} has shape ${show(shape)}; call copy() first`);
  }
  return layout.arranged(shape, strides);
}

/** Deals the layout's evenly spaced runs out to the new axes, innermost first. No axis may straddle two runs. */
function splitRuns(layout: Layout, shape: Shape): number[] | undefined {
  const runs = mergeAxes(layout.shape, [layout.strides]);
  const strides = [...shape];
  let [run, remaining, stride] = [runs.shape.length, 1, 1];
  for (let axis = shape.length - 1; axis >= 0; axis--) {
    if (remaining === 1 && run > 0) [remaining, stride] = [runs.shape[--run], runs.strides[0][run]];
    if (remaining % shape[axis] !== 0) return undefined;
    strides[axis] = stride;
    remaining /= shape[axis];
    stride *= shape[axis];
  }
  return strides;
}

export function squeeze(layout: Layout, requested: unknown): Layout {
  const axis = checkAxis('squeeze', requested, layout.shape.length);
  if (layout.shape[axis] !== 1) {
    throw shapeMismatch('squeeze', `axis ${axis} of ${show(layout.shape)} has size ${layout.shape[axis]}, not 1`);
  }
  return layout.arranged(layout.shape.toSpliced(axis, 1), layout.strides.toSpliced(axis, 1));
}

export function unsqueeze(layout: Layout, requested: unknown): Layout {
  const { shape, strides } = layout;
  const axis = checkAxis('unsqueeze', requested, shape.length + 1);
  const stride = axis < shape.length ? strides[axis] * (shape[axis] || 1) : 1;
  return layout.arranged(checkShape('unsqueeze', shape.toSpliced(axis, 0, 1)), strides.toSpliced(axis, 0, stride));
}

/** Also gives how many elements further on the view starts. */
export function slice(
  layout: Layout,
  requested: unknown,
  start: unknown,
  end: unknown,
  step: unknown,
): [Layout, number] {
  const { shape, strides } = layout;
  const axis = checkAxis('slice', requested, shape.length);
  const extent = shape[axis];
  const checkBound = (name: string, bound: unknown): number => {
    if (typeof bound === 'number' && Number.isInteger(bound) && Math.abs(bound) <= extent) {
      return bound < 0 ? bound + extent : bound;
    }
    throw invalidArgument(
      'slice',
      `${name} ${show(bound)} is not an integer from ${-extent} to ${extent}, the size of axis ${axis}`,
    );
  };
  const first = checkBound('start', start);
  const last = end === undefined ? extent : checkBound('end', end);
  const spacing = Math.min(checkInteger('slice', 'step', step, 1), extent || 1);
  const count = Math.max(Math.ceil((last - first) / spacing), 0);
  const view = layout.arranged(shape.with(axis, count), strides.with(axis, strides[axis] * spacing));
  return [view, view.size === 0 ? 0 : first * strides[axis]];
}

export function broadcastTo(layout: Layout, requested: unknown): Layout {
  const shape = checkShape('broadcastTo', requested);
  const strides = broadcastStrides(layout.shape, layout.strides, shape);
  if (strides) return layout.arranged(shape, strides);
  throw shapeMismatch(
    'broadcastTo',
    `${show(layout.shape)} does not broadcast to ${show(shape)}; only axes of size 1 can grow`,
  );
}

export function conjugate(layout: Layout): Layout {
  const { dtype, shape, strides, constant } = layout;
  return partsOf(dtype) === 1 ? layout : new Layout(dtype, shape, strides, constant, !layout.conjugate);
}
