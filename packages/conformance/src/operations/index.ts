// The table of operations. A new one is a file beside this, and a row here.
import type { OperationRecord } from '../harness/record.js';
import { arithmetic } from './arithmetic.js';
import { attention } from './attention.js';
import { convolutions } from './conv.js';
import { cast } from './copy.js';
import { moves } from './gather.js';
import { linear } from './linear.js';
import { matmul } from './matmul.js';
import { norms } from './norm.js';
import { pools } from './pool.js';
import { dequantize, quantize } from './quantized.js';
import { rankings } from './ranking.js';
import { reductions } from './reduce.js';
import { rope } from './rope.js';
import { softmax } from './softmax.js';
import { unaries } from './unary.js';

export const operations = {
  cast,
  matmul,
  ...convolutions,
  ...arithmetic,
  ...unaries,
  ...reductions,
  ...rankings,
  softmax,
  ...norms,
  ...moves,
  ...pools,
  attention,
  rope,
  linear,
  quantize,
  dequantize,
};

export type OperationName = keyof typeof operations;

export const LATEST_REVISION = 3;

/** The operations that a revision of the contract has. */
export function recordsOf(revision: number): OperationRecord[] {
  return Object.values<OperationRecord>(operations).filter((record) => (record.revision ?? 1) <= revision);
}
