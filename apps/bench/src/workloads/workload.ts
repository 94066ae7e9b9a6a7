// Every workload, and the kind that each is of.
import { byteWidth } from '@warpweft/dtype';

import { sizeOf } from './geometry.js';
import type { Definition, Kind } from './kind.js';
import { attentionKind, type Attention } from './kinds/attention.js';
import { convolutionKind, type Convolution } from './kinds/convolution.js';
import { foldKind, type Fold } from './kinds/fold.js';
import { gradientKind, type Gradient } from './kinds/gradient.js';
import { llamaKind, type Llama } from './kinds/llama.js';
import { addKind, castKind, permuteKind, type Move } from './kinds/moves.js';
import { networkKind, type Network } from './kinds/network.js';
import { poolKind, type Pool } from './kinds/pool.js';
import { linearKind, matmulKind, type Product } from './kinds/product.js';
import { quantizedKind, type Quantized } from './kinds/quantized.js';
import { rowsKind, type Rows } from './kinds/rows.js';

export type Workload =
  Product | Quantized | Convolution | Gradient | Fold | Move | Attention | Rows | Pool | Network | Llama;

export const KINDS: Readonly<Record<Workload['op'], Kind<Workload>>> = {
  matmul: matmulKind,
  linear: linearKind,
  quantized: quantizedKind,
  conv: convolutionKind,
  convTranspose: convolutionKind,
  convInputGrad: gradientKind,
  convWeightGrad: gradientKind,
  im2col: foldKind,
  col2im: foldKind,
  permute: permuteKind,
  cast: castKind,
  add: addKind,
  attention: attentionKind,
  softmax: rowsKind,
  layerNorm: rowsKind,
  maxPool: poolKind,
  network: networkKind,
  llama: llamaKind,
};

export interface Cost {
  readonly flops: number;
  /** Each operand read once, and the result written once. */
  readonly bytes: number;
}

export function define(workload: Workload): Definition {
  return KINDS[workload.op].define(workload);
}

export function costOf(workload: Workload): Cost {
  const { inputs, constants, weightBytes = 0, out, flops } = define(workload);
  const read = Object.values({ ...inputs, ...constants }).reduce((total, shape) => total + sizeOf(shape), 0);
  return { flops, bytes: weightBytes + read * byteWidth(workload.dtype) + sizeOf(out) * byteWidth(workload.outDType) };
}
