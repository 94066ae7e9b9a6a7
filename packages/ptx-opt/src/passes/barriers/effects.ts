// What each operation does to memory that other threads can see.
import type { ResolvedInstruction } from '../../analysis/operations.js';
import type { Address, ArrayElement, Operand } from '../../syntax/tree.js';
import type { Analysis } from '../pass.js';
import { Pointers } from './pointers.js';
import { ALL_SHARED, ANYWHERE, GLOBAL, PRIVATE, type Regions, type RegionTable } from './regions.js';

export interface Accesses {
  readonly reads: Regions;
  readonly writes: Regions;
  /** An operation that may depend on a barrier in ways that regions cannot express. */
  readonly opaque?: ResolvedInstruction;
}

/**
 * A barrier orders the accesses that have finished before it against those that start after it. An ordinary access
 * does both at once. An asynchronous one finishes (again) at the instruction that waits for it.
 */
export interface Effect {
  readonly starts: Accesses;
  readonly finishes: Accesses;
}

export const NO_ACCESS: Accesses = { reads: 0n, writes: 0n };
const SYNCHRONISING = ['acquire', 'release', 'acq_rel', 'shared::cluster'];

/** Returns `a` itself if `b` adds nothing to it. */
export function combine(a: Accesses, b: Accesses): Accesses {
  const [reads, writes, opaque] = [a.reads | b.reads, a.writes | b.writes, a.opaque ?? b.opaque];
  return reads === a.reads && writes === a.writes && opaque === a.opaque ? a : { reads, writes, opaque };
}

/** Whether this is a barrier at which every thread of the block waits: it has a fixed number and no thread count. */
export function isFullBarrier({ role, instruction: { modifiers, operands } }: ResolvedInstruction): boolean {
  if (role !== 'barrier' || modifiers.includes('cluster')) return false;
  if (modifiers.includes('red')) return operands.length === 3 && operands[1].kind === 'integer';
  return modifiers.includes('sync') && operands.length === 1 && operands[0].kind === 'integer';
}

export class Effects {
  private readonly pointers: Pointers;
  /** Whether other blocks of a cluster may reach this block's shared memory. */
  private readonly sharesWithCluster: boolean;
  private readonly asyncCopies: Accesses;

  constructor(analysis: Analysis, regions: RegionTable) {
    const operations = analysis.graph.operations.filter((operation) => analysis.graph.canRun(operation));
    this.pointers = new Pointers(analysis, regions);
    this.sharesWithCluster = operations.some(
      ({ instruction: { op, modifiers } }) =>
        op === 'mapa' || modifiers.some((modifier) => modifier.endsWith('cluster')),
    );
    const copies = operations.map((operation): Accesses => {
      // A called function may have started copies too.
      if (operation.role === 'unknown') return { reads: GLOBAL, writes: ALL_SHARED };
      return operation.instruction.op === 'cp' ? this.copyOf(operation) : NO_ACCESS;
    });
    this.asyncCopies = copies.reduce(combine, NO_ACCESS);
  }

  of(operation: ResolvedInstruction): Effect {
    const { op, modifiers } = operation.instruction;
    if (operation.role === 'memory' && modifiers.some((modifier) => modifier.startsWith('wait_'))) {
      return { starts: NO_ACCESS, finishes: op === 'cp' ? this.asyncCopies : { reads: ALL_SHARED, writes: 0n } };
    }
    const accesses = this.accessesOf(operation);
    return { starts: accesses, finishes: accesses };
  }

  private accessesOf(operation: ResolvedInstruction): Accesses {
    const { role, instruction } = operation;
    const { op, modifiers } = instruction;
    if (this.isOpaque(operation)) return { ...NO_ACCESS, opaque: operation };
    if (role !== 'memory') return NO_ACCESS;
    if (op === 'cp') return this.copyOf(operation);
    if (op === 'wgmma') return modifiers.includes('mma_async') ? { reads: ALL_SHARED, writes: 0n } : NO_ACCESS;

    const regions = this.regionsOf(operation, spaceOf(operation));
    // A strong load may be waiting for a signal, after which other memory is safe to read, so it counts as a write.
    if (isStrong(operation)) return { reads: regions, writes: regions };
    const isStore = ['st', 'stmatrix', 'sust', 'sured'].includes(op) || modifiers.includes('store');
    return isStore ? { reads: 0n, writes: regions } : { reads: regions, writes: 0n };
  }

  private isOpaque(operation: ResolvedInstruction): boolean {
    const { role, instruction, readsClock } = operation;
    if (role === 'unknown' || role === 'fence' || readsClock || instruction.op === 'activemask') return true;
    if (role === 'barrier') return !isFullBarrier(operation);
    if (role !== 'memory') return false;
    return (
      instruction.modifiers.some((m) => SYNCHRONISING.includes(m)) || (this.sharesWithCluster && isStrong(operation))
    );
  }

  private copyOf(operation: ResolvedInstruction): Accesses {
    return operation.instruction.operands.some(isAddress)
      ? { reads: GLOBAL, writes: this.regionsOf(operation, ALL_SHARED) }
      : NO_ACCESS;
  }

  /** The part of `space` that the operation's first address can reach. */
  private regionsOf(operation: ResolvedInstruction, space: Regions): Regions {
    const address = operation.instruction.operands.find(isAddress);
    if (space >= 0n || !address) return space;
    const targets = this.pointers.targetsOf(operation, address) ?? space;
    return space === ANYWHERE ? targets & ~PRIVATE : targets & space || space;
  }
}

function isAddress(operand: Operand): operand is Address | ArrayElement {
  return operand.kind === 'address' || operand.kind === 'element';
}

/** `.cv` and `.cg` loads bypass the cache, which older code relies on to poll a flag. */
function isStrong({ instruction: { op, modifiers } }: ResolvedInstruction): boolean {
  return (
    op === 'atom' ||
    op === 'red' ||
    ['volatile', 'relaxed', 'cv', ...(op === 'ld' ? ['cg'] : [])].some((m) => modifiers.includes(m))
  );
}

function spaceOf({ instruction: { op, modifiers } }: ResolvedInstruction): Regions {
  if (modifiers.includes('global') || /^(?:tex|tld4|su)/.test(op)) return GLOBAL;
  if (modifiers.some((modifier) => modifier.startsWith('shared'))) return ALL_SHARED;
  return modifiers.some((modifier) => /^(?:local|const|param)/.test(modifier)) ? 0n : ANYWHERE;
}
