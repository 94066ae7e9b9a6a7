// The rows of a quantised matrix as floats: all of them, or those that indices pick.
import { createLaunch, index, scalar } from '@warpweft/kernel-ir';
import type { Argument, Bound, KernelBuilder, Launch } from '@warpweft/kernel-ir';
import type { DequantizeDescriptor } from '@warpweft/quant/internal';

import { accessOf, specOf, type AccessSpec, type Alignment } from '../addressing/access.js';
import { Accessor } from '../addressing/accessor.js';
import { Counter, countOf } from '../addressing/affine.js';
import { range } from '../addressing/ranges.js';
import { encodeElement } from '../numerics/elements.js';
import type { Candidate } from '../planning/candidate.js';
import { checkFloat, type GpuTarget } from '../planning/target.js';
import { LINE } from '../product/contraction.js';
import { decodeRun } from './decoder.js';
import { panelAccess } from './panels.js';

const THREADS = 128;
/** The weights that a thread makes. */
const RUN = 8;

/** The flat indices of the result. */
const [PICK, COLUMN] = [0, 1];

/** The slots. */
const [PANELS, INDICES, OUT] = [0, 1, 2];

interface DequantizeSpec {
  readonly panels: AccessSpec;
  /** `rows` is at most 2³¹, so that a negative index, taken as unsigned, is not below it. */
  readonly picked?: { readonly indices: AccessSpec; readonly rows: Argument };
  readonly out: AccessSpec;
  readonly columns: Argument;
  readonly outputs: Argument;
}

export function dequantizeCandidates(descriptor: DequantizeDescriptor, target: GpuTarget): Candidate[] {
  const { format, indices, out } = descriptor;
  checkFloat('dequantize', out.dtype, target);
  const operands = { inputs: ['uint8' as const, indices?.dtype], outputs: [out.dtype] };
  const launches = (isAligned: Alignment): Launch[] => [launchDequantize(descriptor, isAligned)];
  return [{ name: `${indices ? 'gather' : 'dequantize'}_${format}`, order: 'sequential', operands, launches }];
}

function launchDequantize(descriptor: DequantizeDescriptor, isAligned: Alignment): Launch {
  const { rows, columns, indexShape, indices, out } = descriptor;
  const [picks, column] = [indexShape.map((size) => new Counter(size)), new Counter(columns)];
  const result = accessOf(
    { ...out, slot: OUT, shape: [...indexShape, columns] },
    [...picks, column],
    [picks, [column]],
  );
  const outputs = countOf(picks) * columns;
  const spec: DequantizeSpec = {
    panels: specOf(panelAccess(PANELS, descriptor)),
    picked: indices && {
      indices: specOf(accessOf({ ...indices, slot: INDICES, shape: indexShape }, picks, [picks])),
      rows: scalar('u32', Math.min(rows, 2 ** 31)),
    },
    out: specOf(result, { writable: true, vectors: { along: COLUMN, isAligned } }),
    columns: index(columns),
    outputs: index(outputs),
  };
  const blocks = Math.ceil(outputs / RUN / THREADS);
  return createLaunch({ name: 'dequantize', threads: THREADS, blocks, spec, emit: emitDequantize });
}

function emitDequantize(k: KernelBuilder, spec: Bound<DequantizeSpec>): void {
  const [panels, out] = [new Accessor(k, spec.panels), new Accessor(k, spec.out)];
  const flat = k.let('flat', k.globalThread.mul(RUN));
  k.returnIf(flat.ge(spec.outputs));
  const pick = k.let('pick', flat.div(spec.columns));
  const first = k.let('first', flat.sub(pick.mul(spec.columns)));

  const indices = spec.picked && new Accessor(k, spec.picked.indices);
  const row = indices ? k.let('row', indices.load(indices.at(PICK, pick, indices.origin))[0].reinterpret('u32')) : pick;
  const guard = spec.picked && k.let('isInRange', row.lt(spec.picked.rows));
  const line = panels.at(LINE, row, panels.origin);
  const [weights] = decodeRun(k, panels, { line, lines: 1, first, length: RUN, guard });
  const raw = weights.map((weight) =>
    encodeElement(k, guard?.select(weight, k.number('f32', NaN)) ?? weight, out.dtype),
  );

  const start = out.at(PICK, pick, out.origin);
  for (const next of range(RUN, out.vector))
    out.storeRaw(out.at(COLUMN, first.add(next), start), raw.slice(next, next + out.vector));
}
