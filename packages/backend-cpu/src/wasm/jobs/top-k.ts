// The k largest elements of each row, as in native/jobs/top_k.cpp.
import { byteWidth } from '@warpweft/dtype';

import { countOf } from '../../jobs/matrix.js';
import type { TopKJob } from '../../jobs/selection.js';
import { emitSift } from '../kernels/sift.js';
import { Addressing } from './addressing.js';
import { blockOf, stageOf, type Setup, type Stage } from './setup.js';
import { Gather } from './transfer.js';

const MIN_BLOCK = 16;
/** An entry is two float64: a value, and its index. Entries go by their place in the memory. */
const ENTRY_BYTES = 16;

interface Views {
  readonly entries: Float64Array;
  readonly singles: Float32Array;
  readonly words: Int32Array;
  readonly halves: Uint16Array;
}

function viewsOf(buffer: ArrayBufferLike): Views {
  const [entries, singles] = [new Float64Array(buffer), new Float32Array(buffer)];
  return { entries, singles, words: new Int32Array(buffer), halves: new Uint16Array(buffer) };
}

/** The first `count` of two descending runs. `to` may end where it would overtake `b`. */
function merge(
  entries: Float64Array,
  a: number,
  aEnd: number,
  b: number,
  bEnd: number,
  to: number,
  count: number,
): void {
  for (const end = to + count; to < end; to++) {
    let takesB = Number(a === aEnd);
    if (a < aEnd && b < bEnd) {
      const first = entries[2 * a];
      // NaN is the largest. This has no branch on the data.
      takesB = Number(!(entries[2 * b] <= first)) & Number(first === first);
    }
    const from = a + ((b - a) & -takesB);
    entries[2 * to] = entries[2 * from];
    entries[2 * to + 1] = entries[2 * from + 1];
    a += 1 - takesB;
    b += takesB;
  }
}

/** Gives whichever of the two buffers the result is in. */
function sort(entries: Float64Array, from: number, to: number, count: number): number {
  for (let run = 1; run < count; run *= 2, [from, to] = [to, from]) {
    for (let i = 0; i < count; i += 2 * run) {
      const middle = Math.min(i + run, count);
      const end = Math.min(i + 2 * run, count);
      merge(entries, from + i, from + middle, from + middle, from + end, to + i, end - i);
    }
  }
  return from;
}

export function prepareTopK(setup: Setup, job: TopKJob): Stage {
  const { via, blockLength } = job;
  const [length, k, width] = [countOf(job.x.columns), countOf(job.values.columns), byteWidth(via)];
  const x = new Gather(setup, job.x, via);
  const [values, indices] = [job.values, job.indices].map((matrix) => new Addressing(matrix));
  const [staged, sifted] = [x.reserve(setup, 1, blockLength), setup.reserve(1, blockLength * 4)];
  const buffers = setup.reserve(2, Math.min(length, 2 * k + blockLength) * ENTRY_BYTES);
  const sift = setup.library.get(emitSift, { dtype: via });
  let views = viewsOf(new ArrayBuffer(0));

  /** The values come from the row itself, so that their bits are kept. */
  function write(best: number, from: number, to: number, indicesAt: number): void {
    const { entries, words, halves } = views;
    const [stride, parts] = [x.matrix.columns[0].stride / 2, values.width / 2];
    for (let i = 0; i < k; i++) {
      const index = (words[indicesAt / 4 + i] = entries[2 * (best + i) + 1]);
      for (let part = 0; part < parts; part++)
        halves[to / 2 + i * parts + part] = halves[from / 2 + index * stride + part];
    }
  }

  const stage = stageOf(job.grid, ({ batch }, frame) => {
    const { entries, singles, words } = views;
    const elements = via === 'float32' ? singles : via === 'int32' ? words : entries;
    const places = sifted.in(frame).address;
    // As integers, which keeps the merges out of floating point.
    let best = (buffers.in(frame).address / ENTRY_BYTES) | 0;
    let spare = (best + buffers.pitch / ENTRY_BYTES) | 0;
    // `best` has `held` in order, and `count` in all.
    for (let seen = 0, held = 0, count = 0; seen < length;) {
      const threshold = entries[2 * (best + k - 1)];
      if (held > 0 && Number.isNaN(threshold)) break;
      const columns = Math.min(held ? Math.max(seen, MIN_BLOCK) : k, blockLength, length - seen);
      const block = x.view(frame, blockOf(batch, 0, 1, seen, columns), staged).address;
      const found = held ? (sift(block, columns, places, threshold) - places) >>> 2 : columns;
      for (let i = 0; i < found; i++, count++) {
        const place = held ? words[places / 4 + i] : i;
        entries[2 * (best + count)] = elements[block / width + place];
        entries[2 * (best + count) + 1] = seen + place;
      }
      seen += columns;
      if (count - held < (seen < length ? k : 1)) continue;
      const fresh = sort(entries, best + held, spare + held, count - held);
      merge(entries, best, best + held, fresh, fresh + count - held, spare, k);
      [best, spare] = [spare, best];
      held = count = k;
    }
    write(best, x.matrix.start(frame, batch), values.start(frame, batch), indices.start(frame, batch));
  });
  return {
    tasks: stage.tasks,
    run(task, frame) {
      const { buffer } = setup.library.memory;
      if (buffer !== views.entries.buffer) views = viewsOf(buffer);
      stage.run(task, frame);
    },
  };
}
