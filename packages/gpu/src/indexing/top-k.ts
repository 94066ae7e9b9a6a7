// The k largest of each row. A block selects within segments of its shared memory: one long row, or many short ones.
// A row that does not fit passes through in rounds, each of which keeps the best so far. Where a few rows would leave
// the GPU idle, they are a tournament instead: each slice sends its winners on to the next launch.
import { byteWidth, WarpweftError, type DType } from '@warpweft/dtype';
import { buffer, constant, createLaunch, index, loadedType, scalar } from '@warpweft/kernel-ir';
import type { Argument, Bound, BufferArgument, KernelBuilder, Launch, Value } from '@warpweft/kernel-ir';
import type { TopKDescriptor } from '@warpweft/ops/internal';
import { sizeOf } from '@warpweft/tensor/internal';

import { accessOf, specOf, type AccessSpec } from '../addressing/access.js';
import { Accessor } from '../addressing/accessor.js';
import { Counter } from '../addressing/affine.js';
import type { Candidate } from '../planning/candidate.js';
import { checkSupported, type GpuTarget } from '../planning/target.js';
import { bit, lowBits, Selection } from './selection.js';

/** Twice as many entries fill the 16 KiB of shared memory that every device has. */
const MAX_K = 1024;
const THREADS = 128;

/** The flat indices. */
const [ROW, POSITION] = [0, 1];

/** The slots. The winners of each launch but the last follow them. */
const [X, VALUES, INDICES] = [0, 1, 2];

/** The index of an entry that only fills its segment. With rank 0, it loses to every other. */
const NOBODY = 0xffffffff;

const INFINITIES: Partial<Record<DType, bigint>> = {
  float64: 0x7ffn << 52n,
  float32: 0x7f800000n,
  float16: 0x7c00n,
  bfloat16: 0x7f80n,
};

/** One launch. Each row has `entrants`, in `slices` that each leave k. */
interface Stage {
  readonly entrants: number;
  readonly slices: number;
}

interface TopKSpec {
  readonly dtype: DType;
  /** In a block's shared memory. */
  readonly entries: number;
  /** As unsigned integers, so that values keep their bits. */
  readonly x: AccessSpec;
  /** The indices that the launch before left. Without them, the whole row enters. */
  readonly qualified: BufferArgument | undefined;
  readonly winners: BufferArgument;
  /** Only in the last launch. */
  readonly values: BufferArgument | undefined;
  readonly entrants: Argument;
  readonly slices: Argument;
  /** Slices of all rows. */
  readonly segments: Argument;
  readonly rounds: Argument;
  readonly count: Argument;
  readonly segmentBits: Argument;
  readonly keptBits: Argument;
}

export function topKCandidates(descriptor: TopKDescriptor, target: GpuTarget): Candidate[] {
  const { batch, length, k, x } = descriptor;
  checkSupported('topK', x.dtype, [...target.convDTypes, 'int32'], target);
  if (k > MAX_K)
    throw new WarpweftError('LIMIT_EXCEEDED', `topK: k is ${k}; the limit on ${target.backend} is ${MAX_K}`);
  const [rows, entries] = [sizeOf(batch), k <= MAX_K / 8 ? MAX_K : 2 * MAX_K];
  const candidateOf = (name: string, stages: readonly Stage[]): Candidate => ({
    name: `topK_${x.dtype}_${name}`,
    order: 'sequential',
    operands: {
      inputs: [x.dtype],
      outputs: [x.dtype, 'int32'],
      temporaries: stages.slice(1).map(({ entrants }) => ({ dtype: 'int32', length: rows * entrants })),
    },
    launches: () => stages.map((_, position) => launchStage(descriptor, entries, stages, position)),
  });

  const whole = candidateOf('bitonic', [{ entrants: length, slices: 1 }]);
  if (length <= entries || rows * THREADS >= 4 * target.threadsToFill) return [whole];
  const stages: Stage[] = [];
  for (let entrants = length; stages.at(-1)?.slices !== 1; entrants = Math.ceil(entrants / entries) * k) {
    stages.push({ entrants, slices: Math.ceil(entrants / entries) || 1 });
  }
  return [candidateOf('tournament', stages), whole];
}

function launchStage(descriptor: TopKDescriptor, entries: number, stages: readonly Stage[], position: number): Launch {
  const { batch, length, k, x } = descriptor;
  const { entrants, slices } = stages[position];
  const [rows, isLast] = [sizeOf(batch), position === stages.length - 1];
  const [segmentBits, keptBits] = [Math.min(entrants, entries), k].map((count) => Math.ceil(Math.log2(count || 1)));
  const rounds =
    slices > 1 || entrants <= entries ? 1 : Math.ceil((entrants - 2 ** keptBits) / (entries - 2 ** keptBits));
  const [outer, inner] = [batch, [length]].map((shape) => shape.map((size) => new Counter(size)));
  const dtype = `uint${8 * byteWidth(x.dtype)}` as DType;
  const tensor = { slot: X, dtype, shape: [...batch, length], strides: x.strides };
  const access = specOf(accessOf(tensor, [...outer, ...inner], [outer, inner]));
  const results = { writable: true, span: rows * slices * k };
  const spec: TopKSpec = {
    dtype: x.dtype,
    entries,
    x: access,
    qualified:
      position > 0
        ? buffer({ element: 'u32', writable: false, span: rows * entrants, slot: INDICES + position })
        : undefined,
    winners: buffer({ ...results, element: 'u32', slot: isLast ? INDICES : INDICES + position + 1 }),
    values: isLast ? buffer({ ...results, element: access.data.use.element, slot: VALUES }) : undefined,
    entrants: index(entrants),
    slices: index(slices),
    segments: index(rows * slices),
    rounds: scalar('u32', rounds),
    count: scalar('u32', k),
    segmentBits: scalar('u32', segmentBits),
    keptBits: scalar('u32', keptBits),
  };
  const blocks = Math.ceil((rows * slices * 2 ** segmentBits) / entries);
  return createLaunch({ name: 'top_k', threads: THREADS, blocks, spec, emit: emitTopK });
}

function emitTopK(k: KernelBuilder, spec: Bound<TopKSpec>): void {
  const { entries, entrants, qualified, values, segmentBits, keptBits } = spec;
  const x = new Accessor(k, spec.x);
  const selection = new Selection(k, loadedType(x.memory.element), entries);
  const elementAt = (row: Value, position: Value, guard?: Value): Value =>
    x.loadRaw(x.at(POSITION, position, x.at(ROW, row, x.origin)), 1, guard)[0];
  const forOwnPlaces = (visit: (place: Value, inSegment: Value, segment: Value, row: Value) => void): void =>
    k.loop('place', { start: k.thread, end: entries, step: THREADS }, (place) => {
      const segment = k.let('segment', k.block.fma(constant('u32', entries).shr(segmentBits), place.shr(segmentBits)));
      visit(place, k.let('inSegment', lowBits(place, segmentBits)), segment, k.let('row', segment.div(spec.slices)));
    });

  k.loop('round', { end: spec.rounds }, (round) => {
    forOwnPlaces((place, inSegment, segment, row) =>
      k.when(round.eq(0).or(inSegment.ge(bit(keptBits))), () => {
        const start = segment
          .sub(row.mul(spec.slices))
          .mul(entries)
          .add(round.mul(bit(segmentBits).sub(bit(keptBits))));
        const entrant = k.let('entrant', start.add(inSegment));
        const isEntrant = k.let('isEntrant', segment.lt(spec.segments).and(entrant.lt(entrants)));
        const named = qualified ? k.load(qualified, row.fma(entrants, entrant), 1, isEntrant)[0] : entrant.to('u32');
        const position = k.let('position', isEntrant.select(named, NOBODY));
        const isSomebody = k.let('isSomebody', position.ne(NOBODY));
        const rank = rankOf(k, elementAt(row, position, isSomebody), spec.dtype);
        selection.set(place, { rank: isSomebody.select(rank, 0), index: position });
      }),
    );
    selection.select(segmentBits, keptBits);
  });

  forOwnPlaces((place, inSegment, segment, row) =>
    k.when(segment.lt(spec.segments).and(inSegment.lt(spec.count)), () => {
      const [winner, at] = [selection.get(place).index, k.let('at', segment.fma(spec.count, inSegment))];
      k.store(spec.winners, at, [winner]);
      if (values) k.store(values, at, [elementAt(row, winner)]);
    }),
  );
}

/** An unsigned integer that orders as the element with these bits does: NaN highest, and the zeros alike. */
function rankOf(k: KernelBuilder, bits: Value, dtype: DType): Value {
  const [sign, infinity] = [1n << BigInt(8 * byteWidth(dtype) - 1), INFINITIES[dtype]];
  if (infinity === undefined) return bits.xor(sign);
  const magnitude = k.let('magnitude', bits.and(sign - 1n));
  const ordered = bits.lt(sign).select(magnitude.add(sign), constant(bits.type, sign).sub(magnitude));
  return magnitude.gt(infinity).select(2n * sign - 1n, ordered);
}
