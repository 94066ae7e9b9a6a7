// What only moves memory: a copy of a permuted view, a cast, and a sum whose second operand broadcasts.
import type { DType } from '@warpweft/dtype';
import { add } from '@warpweft/tensor';

import { indexOf, type Shape } from '../geometry.js';
import { oneType, type Definition, type Kind, type Named, type Reference, type Tensors, type Types } from '../kind.js';
import { node } from '../onnx.js';
import type { Operand } from '../operands.js';

export type Move = { readonly input: Shape } & (
  (Named<'permute'> & { readonly axes: Shape }) | Named<'cast'> | (Named<'add'> & { readonly other: Shape })
);

export function permuting(name: string, input: Shape, axes: Shape, types: Types = {}): Move {
  return { op: 'permute', name, ...oneType(types), input, axes };
}

export function casting(name: string, input: Shape, outDType: DType, types: Types = {}): Move {
  return { op: 'cast', name, ...oneType(types), outDType, input };
}

export function adding(name: string, input: Shape, other: Shape, types: Types = {}): Move {
  return { op: 'add', name, ...oneType(types), input, other };
}

/** The sum of these operands, each at the coordinates that `place` gives, broadcast. It has to be rounded correctly. */
function exactly(operands: readonly Operand[], place = (element: Shape): Shape => element): Reference {
  const indexIn = ({ shape }: Operand, at: Shape): number =>
    indexOf(
      at.slice(-shape.length).map((coordinate, axis) => coordinate % shape[axis]),
      shape,
    ) as number;
  return {
    terms: operands.length,
    roundoffs: 0,
    valueAt: (element) =>
      [0, 1].map((part) => operands.reduce((sum, one) => sum + one.valueAt(indexIn(one, place(element)), part), 0)),
  };
}

function define(workload: Move): Definition {
  const common = { inputs: { input: workload.input }, out: workload.input, flops: 0 };
  switch (workload.op) {
    case 'permute': {
      const { axes } = workload;
      return {
        ...common,
        out: axes.map((axis) => workload.input[axis]),
        reference: ({ input }) => exactly([input], (element) => axes.map((_, axis) => element[axes.indexOf(axis)])),
        invoke: ({ input, out }) => ({ call: () => input.permute(axes).copy({ out }) }),
        graphs: () => [{ name: 'Transpose', nodes: [node('Transpose', ['input'], 'out', { perm: axes })] }],
      };
    }
    case 'cast':
      return {
        ...common,
        reference: ({ input }) => exactly([input]),
        invoke: ({ input, out }) => ({ call: () => input.cast(out.dtype, { out }) }),
        graphs: () => [],
      };
    case 'add':
      return {
        ...common,
        inputs: { input: workload.input, other: workload.other },
        reference: ({ input, other }) => exactly([input, other]),
        invoke: ({ input, other, out }: Tensors<'float32'>) => ({ call: () => add(input, other, { out }) }),
        graphs: () => [{ name: 'Add', nodes: [node('Add', ['input', 'other'], 'out')] }],
      };
  }
}

const RANKS = [1, 2, 3, 4, 5];

export const permuteKind: Kind<Move> = {
  keys: ['axes', 'dtype'],
  parse(_, shape, fields) {
    const input = fields.sizes('the input', shape, RANKS);
    const axes = fields.sizes('axes', fields.required('axes'), [input.length], 0);
    if (input.some((_, axis) => !axes.includes(axis))) throw fields.error('axes must name each axis once, from 0');
    return permuting(fields.text, input, axes, fields.types());
  },
  define,
};

export const castKind: Kind<Move> = {
  keys: ['dtype', 'outDType'],
  parse(_, shape, fields) {
    const { outDType, ...types } = fields.types();
    if (!outDType) throw fields.error('outDType= is missing');
    return casting(fields.text, fields.sizes('the input', shape, RANKS), outDType, types);
  },
  define,
};

export const addKind: Kind<Move> = {
  keys: ['other', 'dtype'],
  parse(_, shape, fields) {
    const input = fields.sizes('the input', shape, RANKS);
    const other = fields.sizes('other', fields.required('other'), RANKS.slice(0, input.length));
    if (other.some((size, axis) => size !== 1 && size !== input.at(axis - other.length)))
      throw fields.error('other must broadcast to the input');
    return adding(fields.text, input, other, fields.types());
  },
  define,
};
