// Writes any job as the tree of named fields that native/core/field.h describes.
import { byteWidth } from '@warpweft/dtype';

import type { Job, Microkernel } from '../jobs/jobs.js';
import { isMatrix, simplify, type Axis, type Matrix } from '../jobs/matrix.js';
import { USUAL_OPERANDS } from './addon.js';

export interface EncodedJob {
  /** Valid until the next job is encoded. */
  readonly words: Float64Array;
  /** The bytes per element of each operand, up to the last that the job names, but at least USUAL_OPERANDS. */
  readonly widths: readonly number[];
}

const hashes = new Map<string, number>();

/** 32-bit FNV-1a. */
function hashOf(name: string): number {
  let hash = hashes.get(name);
  if (hash !== undefined) return hash;
  hash = [...name].reduce((sum, letter) => Math.imul(sum ^ letter.charCodeAt(0), 16777619) >>> 0, 2166136261);
  hashes.set(name, hash);
  return hash;
}

/** A list's items all have this name. */
const ITEM = 1;
/** Matrices are most of a job, so their names are hashed ahead of time. */
const [OPERAND, DTYPE, CONJUGATE, OFFSET, WINDOWS, BATCH, ROWS, COLUMNS, SIZE, STRIDE, WINDOW, STEP] =
  'operand dtype conjugate offset windows batch rows columns size stride window step'.split(' ').map(hashOf);

let buffer = new Float64Array(1024);
let length = 0;
let widths: number[] = [];

/** Writes a field with a number, and gives the position after it. */
function number(name: number, value: number): number {
  if (length === buffer.length) {
    const old = buffer;
    (buffer = new Float64Array(2 * length)).set(old);
  }
  buffer[length++] = name;
  buffer[length++] = value;
  return length;
}

function open(name: number): number {
  return number(-name, 0);
}

function close(start: number): void {
  buffer[start - 1] = length - start;
}

function axes(name: number, list: readonly Axis[]): void {
  const start = open(name);
  for (const { size, stride, window, step = 0 } of list) {
    const item = open(ITEM);
    number(SIZE, size);
    number(STRIDE, stride);
    if (window !== undefined) {
      number(WINDOW, window);
      number(STEP, step);
    }
    close(item);
  }
  close(start);
}

function matrix({ operand, dtype, conjugate, offset, windows, batch, rows, columns }: Required<Matrix>): void {
  while (widths.length <= operand) widths.push(0);
  widths[operand] = byteWidth(dtype);
  number(OPERAND, operand);
  number(DTYPE, hashOf(dtype));
  number(CONJUGATE, conjugate ? 1 : 0);
  number(OFFSET, offset);
  field(WINDOWS, windows);
  axes(BATCH, batch);
  axes(ROWS, rows);
  axes(COLUMNS, columns);
}

function field(name: number, value: unknown): void {
  if (typeof value === 'number') return void number(name, value);
  if (typeof value === 'string') return void number(name, hashOf(value));
  if (typeof value === 'boolean') return void number(name, value ? 1 : 0);
  if (value === undefined) return;
  const [start, group] = [open(name), value as Record<string, unknown>];
  if (Array.isArray(group)) {
    for (const item of group) field(ITEM, item);
  } else if (isMatrix(group)) {
    matrix(simplify(group));
  } else {
    for (const key in group) {
      const member = group[key];
      field(hashOf(key), key === 'kernel' && typeof member === 'object' ? (member as Microkernel).index : member);
    }
  }
  close(start);
}

export function encodeJob(job: Job): EncodedJob {
  [length, widths] = [0, new Array<number>(USUAL_OPERANDS).fill(0)];
  field(ITEM, job);
  return { words: buffer.subarray(0, length), widths };
}
