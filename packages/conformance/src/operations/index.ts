// The table of operations. A new one is a file beside this, and a row here.
import type { OperationRecord } from '../harness/record.js';
import { arithmetic } from './arithmetic.js';
import { convolutions } from './conv.js';
import { cast } from './copy.js';
import { matmul } from './matmul.js';

export const operations = { cast, ...arithmetic, matmul, ...convolutions };

export type OperationName = keyof typeof operations;

export const LATEST_REVISION = 2;

/** The operations that a revision of the contract has. */
export function recordsOf(revision: number): OperationRecord[] {
  return Object.values<OperationRecord>(operations).filter((record) => (record.revision ?? 1) <= revision);
}
