// The 16 numbered barriers of a block.
import { Signal } from '../memory/ordering.js';
import { countBits, lowestBit } from '../numbers/bits.js';
import type { DecodedInstruction } from '../program/program.js';
import { WARP_SIZE } from '../program/registers.js';
import type { Block } from './block.js';
import type { Warp } from './warp.js';

const BARRIER_COUNT = 16;

export interface Arrival {
  readonly id: number;
  /** Absent when the whole block takes part. */
  readonly threadCount: number | undefined;
  /** The instruction promises that threads arrive through it and no other. */
  readonly isAligned: boolean;
}

/** One use of a barrier, from the first arrival to the last. */
export class Gathering {
  readonly threadCount: number | undefined;
  /** By warp, the lanes that have arrived, and the instruction that the first of them ran. */
  readonly lanes: Int32Array;
  readonly operations: (DecodedInstruction | undefined)[] = [];
  readonly signal: Signal;
  firstOperation: DecodedInstruction | undefined;
  /** For `bar.red`: how many threads arrived, and how many of them with a true predicate. */
  arrivals = 0;
  votes = 0;
  isComplete = false;

  constructor(warpCount: number, threadCount: number | undefined) {
    this.threadCount = threadCount;
    this.lanes = new Int32Array(warpCount);
    this.signal = new Signal(warpCount);
  }
}

export class Barriers {
  private readonly block: Block;
  private readonly open = new Map<number, Gathering>();

  constructor(block: Block) {
    this.block = block;
  }

  reset(): void {
    this.open.clear();
  }

  arrive(warp: Warp, lanes: number, arrival: Arrival): Gathering {
    const gathering = this.open.get(arrival.id) ?? new Gathering(this.block.warps.length, arrival.threadCount);
    checkArrival(warp, lowestBit(lanes), arrival, gathering);
    this.open.set(arrival.id, gathering);
    gathering.lanes[warp.index] |= lanes;
    gathering.arrivals += countBits(lanes);
    gathering.firstOperation ??= warp.operation;
    gathering.operations[warp.index] ??= warp.operation;
    warp.clock.release(gathering.signal);
    this.tryToComplete(arrival.id, gathering);
    return gathering;
  }

  noteExit(): void {
    for (const [id, gathering] of this.open) this.tryToComplete(id, gathering);
  }

  private tryToComplete(id: number, gathering: Gathering): void {
    const { warps, grid, shared } = this.block;
    const { lanes, threadCount } = gathering;
    if (threadCount === undefined) {
      const needed = (warp: Warp): number => (grid.options.allowEarlyExit ? warp.paths.live : warp.presentLanes);
      if (warps.findLast((warp) => (needed(warp) & ~lanes[warp.index]) !== 0)) return;
      const time = ++grid.clock.now;
      gathering.signal.seen.fill(time);
      if (shared.shadow) shared.shadow.settledBefore = time;
    } else {
      // A warp counts as 32 threads, however few it has left.
      const arrived = warps.filter(({ index, paths }) => lanes[index] !== 0 && (paths.live & ~lanes[index]) === 0);
      if (arrived.length * WARP_SIZE < threadCount) return;
    }
    gathering.isComplete = true;
    this.open.delete(id);
    grid.statistics.barriers++;
  }
}

function checkArrival(warp: Warp, lane: number, { id, threadCount, isAligned }: Arrival, gathering: Gathering): void {
  if (id >= BARRIER_COUNT) throw warp.fault(lane, 'invalid-operand', `barriers are numbered 0 to 15, not ${id}`);
  if (threadCount !== undefined && (threadCount === 0 || threadCount % WARP_SIZE !== 0)) {
    throw warp.fault(lane, 'invalid-operand', `the thread count ${threadCount} is not a positive multiple of 32`);
  }
  const [mine, theirs] = [threadCount, gathering.threadCount].map(
    (count) => count ?? warp.block.warps.length * WARP_SIZE,
  );
  if (mine !== theirs) {
    throw warp.fault(lane, 'divergent-barrier', `this waits for ${mine} threads, but others wait for ${theirs}`);
  }
  const other = threadCount === undefined ? gathering.firstOperation : gathering.operations[warp.index];
  if (isAligned && other && other !== warp.operation) {
    throw warp.fault(lane, 'divergent-barrier', `other threads are waiting at another barrier, at line ${other.line}`);
  }
}
