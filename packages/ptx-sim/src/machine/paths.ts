// Divergence. A warp's lanes are grouped into paths, each at one place in the program. The path that is furthest behind
// runs first, so lanes that took different branches meet again where the branches join.
import { countBits } from '../numbers/bits.js';
import type { DecodedInstruction } from '../program/program.js';

export interface Wait {
  readonly operation: DecodedInstruction;
  readonly isOver: () => boolean;
}

export class Path {
  pc: number;
  lanes = 0;
  laneCount = 0;
  /** The lanes that have to join this path before it can run its next instruction. */
  expected = 0;
  wait: Wait | undefined;
  /** It has been spinning on memory, so everything else gets a turn first. */
  isResting = false;

  constructor(pc: number, lanes: number, wait?: Wait) {
    this.pc = pc;
    this.wait = wait;
    this.setLanes(lanes);
  }

  setLanes(lanes: number): void {
    this.lanes = lanes;
    this.laneCount = countBits(lanes);
  }
}

export class Paths {
  all: Path[] = [];
  /** The lanes that have not exited. */
  live = 0;
  /** Where the path last chosen would catch up with another. */
  meetingPc = 0;

  start(pc: number, lanes: number): void {
    this.all = [new Path(pc, lanes)];
    this.live = lanes;
  }

  /** The path to run next, if any can run. */
  choose(): Path | undefined {
    for (const path of this.all) if (path.wait?.isOver()) path.wait = undefined;
    if (this.all.length > 1 || this.live === 0) this.merge();
    const chosen = this.all.find(
      (path) => !path.wait && !path.isResting && (path.expected & this.live & ~path.lanes) === 0,
    );
    if (!chosen) return undefined;
    chosen.expected = 0;
    this.meetingPc = this.all.find((path) => !path.wait && path.pc > chosen.pc)?.pc ?? 0x3fffffff;
    return chosen;
  }

  wake(): void {
    for (const path of this.all) path.isResting = false;
  }

  /** Sorts the paths, drops the empty ones, and joins those that are free to go on from the same place. */
  private merge(): void {
    const merged: Path[] = [];
    let lastFree: Path | undefined;
    for (const path of this.all.sort((left, right) => left.pc - right.pc)) {
      if (path.lanes === 0) continue;
      if (!path.wait && lastFree?.pc === path.pc) {
        lastFree.setLanes(lastFree.lanes | path.lanes);
        lastFree.expected = 0;
        continue;
      }
      if (!path.wait) lastFree = path;
      merged.push(path);
    }
    this.all = merged;
  }
}
