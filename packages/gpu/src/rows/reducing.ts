// A row program with reductions. A few lanes share each row: they walk it once for each pass, and then join what they
// have. Neighbouring threads read neighbouring memory, so they are the lanes of one row where that lies along memory,
// and otherwise the same lane of neighbouring rows.
//
// Long rows that would leave the device idle are cut into slices, a block for each. Every pass is then a launch, which
// leaves its partial results in a temporary, and the later ones join those in a fixed order.
import { buffer, createLaunch, index, type Bound, type KernelBuilder, type Launch } from '@warpweft/kernel-ir';
import { passesOf, roundUp } from '@warpweft/tensor/internal';

import { innermostStride, vectorOf, type Alignment } from '../addressing/access.js';
import { elementOf } from '../numerics/elements.js';
import type { Candidate } from '../planning/candidate.js';
import type { GpuTarget } from '../planning/target.js';
import { Evaluator } from './evaluator.js';
import { POSITION, ROW, rowsSpecOf, type RowsProblem } from './problem.js';
import { Share, THREADS, tileOf, type ReducingSpec, type RowLayout } from './share.js';

/** The lanes of a row along memory, by its length. The classes are wide, so that few lengths need a new kernel. */
const LANES = [
  { upTo: 4, lanes: 1 },
  { upTo: 128, lanes: 8 },
  { upTo: 1024, lanes: 32 },
  { upTo: Infinity, lanes: THREADS },
];
/** The runs that a thread walks: the fewest in a row that is cut, the fewest in a slice, and the most in either. */
const [MIN_RUNS_TO_CUT, MIN_SLICE_RUNS, MAX_RUNS] = [64, 8, 2048];
const MAX_SLICES = 1024;
/** How many waves it takes to hide the latency of loads. */
const OVERSUBSCRIPTION = 4;

function layoutOf({ accesses, rows, length }: RowsProblem): RowLayout {
  const along = innermostStride(accesses[0], ROW) < innermostStride(accesses[0], POSITION) ? ROW : POSITION;
  const vector = vectorOf(accesses[0], along);
  const { lanes } = LANES.find(({ upTo }) => length <= upTo) as (typeof LANES)[number];
  if (along === POSITION || lanes === 1) return { along, run: vector, lanes };
  const run = Math.min(vector, 4); // each is a row, with partial results of its own
  return { along, run, lanes: THREADS / Math.min(run > 1 ? 16 : 32, 2 ** Math.ceil(Math.log2(rows / run))) };
}

export function reducingCandidate(name: string, problem: RowsProblem, target: GpuTarget): Candidate {
  const { steps, rows, length, operands } = problem;
  const layout = layoutOf(problem);
  const tile = tileOf(layout);
  const [blocks, runs] = [Math.ceil(rows / tile.rows), length / tile.positions];
  const room = (target.threadsToFill * OVERSUBSCRIPTION) / (blocks * THREADS);
  const toFill = runs < MIN_RUNS_TO_CUT ? 1 : Math.floor(Math.min(room, runs / MIN_SLICE_RUNS));
  const wanted = Math.min(Math.max(toFill, Math.ceil(runs / MAX_RUNS)), MAX_SLICES);
  const sliceLength = roundUp(length / wanted, tile.positions);
  const slices = wanted > 1 ? Math.ceil(length / sliceLength) : 1;

  const reductions = steps.flatMap((step) => (step.op === 'reduce' ? step.reduction : []));
  const members = [problem.type === 'f64' ? 'float64' : 'float32', 'uint32'] as const;
  const temporaries = members
    .slice(0, reductions.includes('argmax') ? 2 : 1)
    .map((dtype) => ({ dtype, length: reductions.length * slices * rows }));

  const launches = (isAligned: Alignment): Launch[] => {
    const launch = (batch: number, cut?: ReducingSpec['cut']): Launch => {
      const { subgroupSize } = target;
      const spec: ReducingSpec = {
        ...rowsSpecOf(problem, layout, isAligned),
        ...layout,
        subgroupSize,
        length: index(length),
        cut,
      };
      return createLaunch({ name: problem.name, threads: THREADS, blocks, batch, spec, emit: emitReducing });
    };
    if (slices === 1) return [launch(1)];
    const partials = temporaries.map(({ dtype, length: span }, member) =>
      buffer({ element: elementOf(dtype), writable: true, span, slot: operands.inputs.length + 1 + member }),
    );
    return passesOf(steps).map(({ walk }, pass) => {
      const cut = { pass, slices: index(slices), sliceLength: index(sliceLength), partials };
      return launch(walk.length > 0 ? slices : 1, cut);
    });
  };
  return { name, order: 'reordered', operands: slices > 1 ? { ...operands, temporaries } : operands, launches };
}

function emitReducing(k: KernelBuilder, spec: Bound<ReducingSpec>): void {
  const { steps, cut } = spec;
  const share = new Share(k, spec);
  const evaluator = new Evaluator(k, spec, share.row);
  const passes = passesOf(steps).slice(0, cut && cut.pass + 1);
  passes.forEach(({ before, walk }, pass) => {
    const isOwn = !cut || pass === cut.pass;
    const taken = before.filter((value) => isOwn || steps[value].op !== 'store');
    evaluator.evaluate(taken, undefined, share.isLeader.and(share.slice.eq(0)));
    if (walk.length === 0) return;

    const reductions = walk.flatMap((value) => {
      const step = steps[value];
      return step.op === 'reduce' ? { ...step, value } : [];
    });
    const own = isOwn
      ? share.walk(reductions, (position) => {
          evaluator.evaluate(walk, position);
          return reductions.map(({ a }) => evaluator.values[a]);
        })
      : share.loadPartials(reductions);
    reductions.forEach((step, position) => {
      const partials = share.joinLanes(step, own[position]);
      if (cut && isOwn) share.storePartials(step, partials);
      evaluator.values[step.value] = partials.map((partial) => partial[partial.length - 1]);
    });
  });
}
