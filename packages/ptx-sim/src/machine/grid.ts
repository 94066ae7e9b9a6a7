// One launch. Blocks run one after another in order, and overlap only when one spins on global memory.
import { coordinatesOf, nameThread, type Coordinates, type KernelFault } from '../fault.js';
import type { GlobalMemory } from '../memory/global-memory.js';
import { LaunchClock } from '../memory/ordering.js';
import { Segment } from '../memory/segment.js';
import type { DecodedKernel } from '../program/program.js';
import { ALL_LANES, planeCount, WARP_SIZE } from '../program/registers.js';
import { Block } from './block.js';
import type { Warp } from './warp.js';

const MAX_RESIDENT_BLOCKS = 256;
/** For all the blocks that are under way at once. */
export const MAX_RESIDENT_BYTES = 2 ** 30;

export interface LaunchStatistics {
  /** Instructions executed, summed over threads. One whose guard is false counts too. */
  instructions: number;
  /** Times that a `bar` or `barrier` let threads through, summed over blocks. */
  barriers: number;
  /** Times that the lanes of a warp went different ways at a branch. */
  divergentBranches: number;
}

export interface GridOptions {
  readonly grid: Coordinates;
  readonly block: Coordinates;
  readonly sharedBytes: number;
  readonly maxSteps: number;
  readonly detectRaces: boolean;
  readonly allowEarlyExit: boolean;
  readonly print: (text: string) => void;
}

export class Grid {
  readonly program: DecodedKernel;
  readonly options: GridOptions;
  readonly size: Coordinates;
  readonly blockSize: Coordinates;
  readonly threadsPerBlock: number;
  readonly warpsPerBlock: number;
  readonly dynamicSharedBytes: number;
  readonly parameters: Segment;
  /** What every block and thread starts from. */
  readonly declaredShared: Uint8Array;
  readonly declaredLocal: Uint8Array;
  readonly initialWords: Int32Array;
  readonly initialSetLanes: Int32Array;
  readonly clock = new LaunchClock();
  readonly statistics: LaunchStatistics = { instructions: 0, barriers: 0, divergentBranches: 0 };
  /** Steps, each one instruction of one warp, until the kernel counts as a runaway. A finished block renews them. */
  stepsLeft: number;

  private readonly memory: GlobalMemory;
  private lastWindow = -1;
  private lastSegment: Segment | undefined;

  constructor(program: DecodedKernel, memory: GlobalMemory, parameters: ArrayBuffer, options: GridOptions) {
    this.program = program;
    this.memory = memory;
    this.options = options;
    this.size = options.grid;
    this.blockSize = options.block;
    this.threadsPerBlock = volumeOf(options.block);
    this.warpsPerBlock = Math.ceil(this.threadsPerBlock / WARP_SIZE);
    this.dynamicSharedBytes = options.sharedBytes;
    this.parameters = new Segment('the kernel parameters', parameters, { isReadOnly: true });
    this.declaredShared = program.shared.markDeclared(program.dynamicSharedOffset + options.sharedBytes);
    this.declaredShared.fill(1, program.dynamicSharedOffset);
    this.declaredLocal = program.local.markDeclared(program.local.extentBytes);
    this.initialWords = new Int32Array(program.registers.wordCount);
    this.initialSetLanes = new Int32Array(program.registers.all.length);
    this.stepsLeft = options.maxSteps;
    this.presetRegisters();
  }

  run(): LaunchStatistics {
    if (this.options.detectRaces) this.memory.startWatching();
    try {
      this.runBlocks();
    } finally {
      this.memory.stopWatching();
    }
    return this.statistics;
  }

  segmentAt(window: number): Segment | undefined {
    if (window !== this.lastWindow) {
      this.lastWindow = window;
      this.lastSegment = this.memory.segmentAt(window);
    }
    return this.lastSegment;
  }

  /** Names a thread by its number in the launch. */
  nameThread(thread: number): string {
    const perBlock = this.warpsPerBlock * WARP_SIZE;
    const block = coordinatesOf(Math.floor(thread / perBlock), this.size);
    return nameThread(coordinatesOf(thread % perBlock, this.blockSize), block);
  }

  runaway(warp: Warp, lane: number): KernelFault {
    const problem = `its block has not finished after ${this.options.maxSteps} steps; if it would, raise maxSteps`;
    return warp.fault(lane, 'runaway', problem);
  }

  private runBlocks(): void {
    const blockCount = volumeOf(this.size);
    const maxResident = Math.min(MAX_RESIDENT_BLOCKS, MAX_RESIDENT_BYTES / blockBytesOf(this.program, this.blockSize));
    const spare: Block[] = [];
    let resident: Block[] = [];
    for (let next = 0; next < blockCount || resident.length > 0;) {
      if (next < blockCount && resident.length + 1 <= maxResident) {
        const block = spare.pop() ?? new Block(this);
        block.start(next++);
        resident.push(block);
      }
      resident = resident.filter((block) => {
        if (!block.run()) return true;
        spare.push(block);
        this.stepsLeft = this.options.maxSteps;
        return false;
      });
    }
  }

  private presetRegisters(): void {
    const { constants, specials } = this.program.registers;
    for (const { id } of [...constants.keys(), ...specials.keys()]) this.initialSetLanes[id] = ALL_LANES;
    for (const [register, valueOf] of constants) {
      const value = valueOf();
      if (register.bits === 1) this.initialWords[register.offset] = value === 0n ? 0 : ALL_LANES;
      for (let plane = 0; register.bits > 1 && plane < planeCount(register); plane++) {
        const start = register.offset + plane * WARP_SIZE;
        this.initialWords.fill(Number(BigInt.asIntN(32, value >> BigInt(32 * plane))), start, start + WARP_SIZE);
      }
    }
  }
}

/** What the simulator may need for one block's registers, local memory and static shared memory. */
export function blockBytesOf({ registers, local, shared }: DecodedKernel, block: Coordinates): number {
  const warpBytes = 4 * registers.wordCount + WARP_SIZE * local.extentBytes;
  return Math.ceil(volumeOf(block) / WARP_SIZE) * warpBytes + shared.extentBytes;
}

export function volumeOf([x, y, z]: Coordinates): number {
  return x * y * z;
}
