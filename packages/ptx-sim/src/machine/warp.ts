// A warp: its registers, and the loop that runs its instructions for up to 32 lanes at a time.
import { printInstruction } from '@warpweft/ptx-opt/internal';

import { coordinatesOf, KernelFault, type FaultKind } from '../fault.js';
import { WarpClock } from '../memory/ordering.js';
import { POISON_BYTE, Segment } from '../memory/segment.js';
import { lowestBit, WORD_RANGE } from '../numbers/bits.js';
import type { DecodedInstruction } from '../program/program.js';
import { ALL_LANES, HIGH, WARP_SIZE, type Register } from '../program/registers.js';
import { AsyncCopies } from './async-copies.js';
import { AsyncProducts } from './async-products.js';
import type { Block } from './block.js';
import { CallStacks } from './call-stacks.js';
import { Path, Paths } from './paths.js';
import { spreadUnset, unsetFault, type Absence } from './unset-registers.js';

/** How often a path may look at a flag before it lets others run. */
const POLLS_PER_TURN = 16;

export class Warp {
  readonly block: Block;
  readonly index: number;
  /** The lanes that hold threads: all, except in the last warp of some blocks. */
  readonly presentLanes: number;
  readonly registers: readonly Register[];
  /** The register file, and the same memory as float32. */
  readonly words: Int32Array;
  readonly floats: Float32Array;
  /** By register id, the lanes in which it holds a value. */
  readonly setLanes: Int32Array;
  absences: (Absence | undefined)[] = [];
  readonly clock: WarpClock;
  readonly paths = new Paths();
  readonly copies = new AsyncCopies(this);
  readonly products = new AsyncProducts(this);
  readonly calls = new CallStacks(this);
  /** The lanes that are waiting in `bar.warp.sync`, by their member mask. */
  readonly meetings = new Map<number, { lanes: number }>();
  /** By lane, the private memory of the threads that have used theirs. */
  frames: (Segment | undefined)[] = [];
  /** The one that is running. */
  operation: DecodedInstruction;

  private path = new Path(0, 0);
  private mustChoose = false;
  private polls = 0;

  constructor(block: Block, index: number) {
    const { program, threadsPerBlock } = block.grid;
    this.block = block;
    this.index = index;
    this.presentLanes = (ALL_LANES >>> Math.max(0, (index + 1) * WARP_SIZE - threadsPerBlock)) | 0;
    this.registers = program.registers.all;
    this.words = block.grid.initialWords.slice();
    this.floats = new Float32Array(this.words.buffer);
    this.setLanes = new Int32Array(this.registers.length);
    this.clock = new WarpClock(block.clock, index);
    this.operation = program.operations[program.startPc];
  }

  /** Makes the warp ready for its block's new position. */
  start(): void {
    const { program, initialSetLanes } = this.block.grid;
    this.setLanes.set(initialSetLanes);
    this.clock.start();
    this.absences = [];
    this.frames = [];
    for (const [register, valueOf] of program.registers.specials) {
      if (register.bits === 1) this.words[register.offset] = -valueOf(this, 0);
      else for (let lane = 0; lane < WARP_SIZE; lane++) this.words[register.offset + lane] = valueOf(this, lane);
    }
    this.paths.start(program.startPc, this.presentLanes);
  }

  /** Runs until every lane has exited, waits, or spins. */
  run(): void {
    this.paths.wake();
    for (let path = this.paths.choose(); path; path = this.paths.choose()) this.runPath(path);
  }

  private runPath(path: Path): void {
    const { grid } = this.block;
    const { operations } = grid.program;
    const { meetingPc } = this.paths;
    this.path = path;
    this.mustChoose = false;
    do {
      const operation = (this.operation = operations[path.pc]);
      const lanes = operation.guard === undefined ? path.lanes : this.guardedLanes(operation, operation.guard);
      if (operation.members !== undefined && lanes !== 0) {
        path.expected = operation.members(this, lanes) & this.paths.live & ~path.lanes;
        if (path.expected !== 0) return;
      }
      if (--grid.stepsLeft < 0) throw grid.runaway(this, lowestBit(path.lanes));
      grid.statistics.instructions += path.laneCount;
      path.pc++;
      if (lanes !== 0) this.step(operation, lanes);
    } while (!this.mustChoose && path.pc < meetingPc);
  }

  private guardedLanes({ guardFlip }: DecodedInstruction, { id, offset }: Register): number {
    const { lanes } = this.path;
    if ((lanes & ~this.setLanes[id]) !== 0) throw unsetFault(this, id, lanes & ~this.setLanes[id]);
    return lanes & (this.words[offset] ^ guardFlip);
  }

  private step(operation: DecodedInstruction, lanes: number): void {
    const { setLanes } = this;
    const { reads, writes } = operation;
    let readable = lanes;
    for (let i = 0; i < reads.length; i++) readable &= setLanes[reads[i]];
    const unset = readable === lanes ? 0 : spreadUnset(this, operation, lanes);
    for (let i = 0; i < writes.length; i++) setLanes[writes[i]] = (setLanes[writes[i]] | lanes) & ~unset;
    operation.execute(this, lanes);
  }

  /** Where the running lanes go next, unless they branch. */
  get nextPc(): number {
    return this.path.pc;
  }

  jump(lanes: number, pc: number): void {
    if (lanes === this.path.lanes && this.paths.all.length === 1) this.path.pc = pc;
    else this.paths.all.push(new Path(pc, this.detach(lanes)));
  }

  /** Counts a branch that not all of the running lanes take. */
  noteBranch(takenLanes: number): void {
    if (takenLanes !== this.path.lanes) this.block.grid.statistics.divergentBranches++;
  }

  /** Holds the lanes after the present instruction. */
  wait(lanes: number, isOver: () => boolean): void {
    this.paths.all.push(new Path(this.path.pc, this.detach(lanes), { operation: this.operation, isOver }));
  }

  exit(lanes: number): void {
    this.paths.live &= ~this.detach(lanes);
    this.copies.finishAll(lanes);
    this.calls.clear(lanes);
    if (this.paths.live === 0) this.products.abandon();
    this.block.barriers.noteExit();
  }

  /** Notes a look at something that another thread may be about to change. */
  poll(segment?: Segment): void {
    if (segment !== undefined && segment !== this.block.shared) this.block.globalPolls++;
    if (++this.polls % POLLS_PER_TURN === 0) this.path.isResting = this.mustChoose = true;
  }

  /** A thread's private memory. */
  frameOf(lane: number): Segment {
    return (this.frames[lane] ??= this.createFrame());
  }

  /** Sets a predicate in `lanes` to the same bits of `values`. */
  setPredicate({ offset }: Register, lanes: number, values: number): void {
    this.words[offset] = (this.words[offset] & ~lanes) | (values & lanes);
  }

  /** A lane's unsigned value, exact up to 2 ** 53. */
  valueOf({ offset, bits }: Register, lane: number): number {
    const high = bits > 32 ? this.words[offset + HIGH + lane] >>> 0 : 0;
    return high * WORD_RANGE + (this.words[offset + lane] >>> 0);
  }

  fault(lane: number, kind: FaultKind, problem: string, { line, instruction } = this.operation): KernelFault {
    const thread = coordinatesOf(this.index * WARP_SIZE + lane, this.block.grid.blockSize);
    const site = { line, instruction: printInstruction(instruction), thread, block: this.block.position };
    return new KernelFault(kind, problem, site);
  }

  private detach(lanes: number): number {
    this.path.setLanes(this.path.lanes & ~lanes);
    this.mustChoose = true;
    return lanes;
  }

  private createFrame(): Segment {
    const declared = this.block.grid.declaredLocal;
    return new Segment('local memory', new Uint8Array(declared.length).fill(POISON_BYTE).buffer, { declared });
  }
}
