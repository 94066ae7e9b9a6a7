// Workloads as a user types them: `linear:128x768x3072,dtype=bfloat16`, `conv:1x64x56x56,weight=64x64x3x3,padding=1`.
import { dtypes, WarpweftError, type DType } from '@warpweft/dtype';
import { isDType, show } from '@warpweft/dtype/internal';

import { shapesOf, windowsOver } from './geometry.js';
import { convolution, fold, product } from './workload.js';
import type { Convolution, Fold, Product, Shape, WindowSettings, Workload } from './workload.js';

const WINDOW_KEYS = ['stride', 'padding', 'dilation'];

const KEYS: Record<Workload['op'], readonly string[]> = {
  matmul: ['dtype', 'outDType'],
  linear: ['dtype', 'outDType'],
  conv: ['weight', ...WINDOW_KEYS, 'groups', 'dtype', 'outDType'],
  convTranspose: ['weight', ...WINDOW_KEYS, 'groups', 'dtype', 'outDType'],
  im2col: ['kernel', ...WINDOW_KEYS, 'dtype'],
  col2im: ['kernel', ...WINDOW_KEYS, 'dtype'],
};

/** The `key=value` settings of one workload's text. */
class Fields {
  readonly text: string;
  readonly #values = new Map<string, string>();

  constructor(text: string, settings: readonly string[], keys: readonly string[]) {
    this.text = text;
    for (const setting of settings) {
      const [, key = '', value = ''] = /^(\w+)\s*=\s*(.*)$/.exec(setting) ?? [];
      if (!keys.includes(key)) throw this.error(`${show(setting)} is not key=value with a key of ${keys.join(', ')}`);
      if (this.#values.has(key)) throw this.error(`${key} is given twice`);
      this.#values.set(key, value);
    }
  }

  error(problem: string): WarpweftError {
    return refusal(this.text, problem);
  }

  /** `ranks` are the numbers of entries that will do. */
  sizes(name: string, text: string, ranks: readonly number[], minimum = 1): Shape {
    const sizes = text.split(/\s*[x×]\s*/i).map((word) => (/^\d+$/.test(word) ? Number(word) : NaN));
    if (ranks.includes(sizes.length) && sizes.every((size) => Number.isSafeInteger(size) && size >= minimum)) {
      return sizes;
    }
    const counts = [...new Set(ranks)].join(' or ');
    const expected = counts === '1' ? 'a whole number' : `${counts} whole numbers joined by x`;
    throw this.error(`${name} must be ${expected}, at least ${minimum}; got ${show(text)}`);
  }

  required(key: string): string {
    const value = this.#values.get(key);
    if (value === undefined) throw this.error(`${key}= is missing`);
    return value;
  }

  perAxis(key: string, rank: number, minimum = 1): number | Shape | undefined {
    if (!this.#values.has(key)) return undefined;
    const sizes = this.sizes(key, this.required(key), [1, rank], minimum);
    return sizes.length === 1 ? sizes[0] : sizes;
  }

  dtype(key: string): DType | undefined {
    const value = this.#values.get(key);
    if (value === undefined || isDType(value)) return value;
    throw this.error(`${show(value)} is not a dtype; use ${dtypes.join(', ')}`);
  }

  window(rank: number): WindowSettings {
    return {
      stride: this.perAxis('stride', rank),
      padding: this.perAxis('padding', rank, 0),
      dilation: this.perAxis('dilation', rank),
      dtype: this.dtype('dtype'),
      outDType: this.dtype('outDType'),
    };
  }
}

function refusal(text: string, problem: string): WarpweftError {
  return new WarpweftError('INVALID_ARGUMENT', `${show(text)}: ${problem}`);
}

function parseProduct(op: Product['op'], shape: string, fields: Fields): Product {
  const [name, ranks] = op === 'matmul' ? ['[BATCHx]MxKxN', [3, 4]] : ['MxKxN', [3]];
  const sizes = fields.sizes(name, shape, ranks);
  const types = { dtype: fields.dtype('dtype'), outDType: fields.dtype('outDType') };
  return product(op, fields.text, sizes.slice(-3), { ...types, batch: sizes.at(-4) });
}

function parseConvolution(op: Convolution['op'], shape: string, fields: Fields): Convolution {
  const input = fields.sizes('the input', shape, [3, 4, 5]);
  const weight = fields.sizes('weight', fields.required('weight'), [input.length]);
  const groups = Number(fields.perAxis('groups', 1) ?? 1);
  if (weight[0] % groups !== 0) throw fields.error(`groups must divide the weight's first size, ${weight[0]}`);
  const channels = op === 'conv' ? weight[1] * groups : weight[0];
  if (channels !== input[1]) throw fields.error(`the input has ${input[1]} channels, but the weight takes ${channels}`);

  const workload = convolution(op, fields.text, input, weight, { ...fields.window(input.length - 2), groups });
  if (shapesOf(workload).out.some((size) => size < 1)) throw fields.error('the result would have no cells');
  return workload;
}

function parseFold(op: Fold['op'], shape: string, fields: Fields): Fold {
  const image = fields.sizes('the image', shape, [3, 4, 5]);
  const kernel = fields.perAxis('kernel', image.length - 2);
  if (kernel === undefined) throw fields.error('kernel= is missing');
  const workload = fold(op, fields.text, image, kernel, fields.window(image.length - 2));
  if (windowsOver(image.slice(2), workload).some((count) => count < 1)) throw fields.error('no window fits the image');
  return workload;
}

/** Parses `op:shape,key=value,...`. */
export function parseWorkload(typed: string): Workload {
  const text = typed.trim().replace(/\s+/g, ' '); // It becomes a name in a table, so it is kept to one line.
  const [, name = '', rest = ''] = /^(\w+)\s*:(.*)$/s.exec(text) ?? [];
  const ops = Object.keys(KEYS) as Workload['op'][];
  const op = ops.find((candidate) => candidate.toLowerCase() === name.toLowerCase());
  if (!op) throw refusal(text, `expected op:shape, such as matmul:512x512x512, with an op of ${ops.join(', ')}`);

  const [shape, ...settings] = rest.split(',').map((field) => field.trim());
  const fields = new Fields(text, settings.filter(Boolean), KEYS[op]);
  if (op === 'matmul' || op === 'linear') return parseProduct(op, shape, fields);
  return op === 'im2col' || op === 'col2im' ? parseFold(op, shape, fields) : parseConvolution(op, shape, fields);
}
