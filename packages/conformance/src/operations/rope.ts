// Rotary position embedding. m is the number of positions, and n that of the pairs which turn.
import { rope as call } from '@warpweft/attention';
import type { DType } from '@warpweft/dtype';

import { within } from '../harness/bounds.js';
import { accuracyOf, estimate } from '../reference/accuracy.js';
import type { Shape } from '../reference/host-array.js';
import { define, onto, type Call } from './rows.js';

/** `rest` is the number of elements past the pairs. */
function turning(
  dtype: DType,
  leading: Shape,
  pairs: number,
  { rest = 0, interleaved = false, table = dtype } = {},
): Call {
  const angles = { dtype: table, shape: [leading[leading.length - 1], pairs] };
  const settings = interleaved ? { interleaved } : {};
  return onto({ dtype, shape: [...leading, 2 * pairs + rest] }, { inputs: { cos: angles, sin: angles }, settings });
}

export const rope = define({
  name: 'rope',
  parameters: ['x', 'cos', 'sin'],
  inPlace: ['x'],
  call,
  forms: [
    ['smoke', (dtype, { batch, m, n }) => turning(dtype, [batch, m], n)],
    ['smoke', (dtype, { m, n }) => turning(dtype, [m], n, { interleaved: true, rest: 3, table: 'float32' })],
    ['light', (dtype, { batch, m, n }) => turning(dtype, [batch, 2, m], n, { rest: 6, table: 'float32' })],
    ['standard', (dtype, { batch, m, n }) => turning(dtype, [batch, m], n, { interleaved: true })],
  ],
  reference: ({ x, cos, sin }, { settings: { interleaved } }, { strictIeee }) => {
    const [values, cosines, sines] = [x, cos, sin].map((array) => array.values as Float64Array);
    const [[positions, pairs], width] = [cos.shape, x.shape[x.shape.length - 1]];
    const { rounding, underflow } = accuracyOf(x.dtype, strictIeee);
    const result = estimate(values.length, (index) => {
      const column = index % width;
      if (column >= 2 * pairs) return [values[index], 0];
      const [pair, isFirst] = interleaved ? [column >> 1, column % 2 === 0] : [column % pairs, column < pairs];
      const [angle, distance] = [(Math.floor(index / width) % positions) * pairs + pair, interleaved ? 1 : pairs];
      const own = values[index] * cosines[angle];
      const other = isFirst ? -values[index + distance] * sines[angle] : values[index - distance] * sines[angle];
      return [own + other, 2 * rounding * (Math.abs(own) + Math.abs(other)) + 2 * underflow];
    });
    return within(result, x.dtype, x.shape);
  },
  refusals: (zeros) => [
    ['SHAPE_MISMATCH', 'more pairs than fit', () => call(zeros([2, 5]), zeros([2, 3]), zeros([2, 3]))],
    ['SHAPE_MISMATCH', 'too few positions', () => call(zeros([3, 4]), zeros([2, 2]), zeros([2, 2]))],
    ['SHAPE_MISMATCH', 'tables that differ', () => call(zeros([2, 4]), zeros([2, 2]), zeros([2, 1]))],
  ],
});
