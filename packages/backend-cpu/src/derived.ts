// Packed and transformed copies of constant tensors: a cache that keeps to a budget, and gives way when memory is short.
//
// A model cycles through its weights, so evicting the least recently used copy would evict the one that is needed next,
// every time. A full cache therefore refuses a new copy, until that has been wanted many times while others lay idle.
import type { Binding } from '@warpweft/tensor/backend';

import type { Engine, Registry } from './engine.js';

/** A copy that a kernel wants. Equal keys mean equal contents, given the same source. */
export interface Derivation {
  readonly key: string;
  readonly byteLength: number;
}

interface Copy<Memory> extends Derivation {
  readonly source: Source<Memory>;
  readonly offset: number;
  readonly memory: Memory;
  lastUse: number;
}

/** What is known of one constant's storage. It dies with that storage. */
interface Source<Memory> {
  readonly byteLength: number;
  readonly shareBytes: number;
  heldBytes: number;
  count: number;
  /** By their offset in the storage. */
  readonly copies: Map<number, Copy<Memory>[]>;
  readonly refusals: Map<string, { readonly since: number; count: number }>;
}

/** By default, each constant has room for one packed copy with its padding, */
const SHARE = 5 / 4;
/** and all of them share this much more, for second copies and for Winograd's, which are up to 8 times the weights. */
const COMMON_BYTES = 256 << 20;
/**
 * Slices that overlap, as a sliding or growing one does, would fill all that with copies that are used once. So a constant
 * that has this many copies, and has used up its room, gets another only when that has been wanted many times.
 */
const PROMPT_COPIES = 4;
const REFUSALS_BEFORE_EVICTING = 16;
const MAX_REFUSALS_PER_SOURCE = 4096;

export class DerivedCopies<Memory extends object> {
  /** The copy that a call is running on, which cannot give way. */
  inUse: Memory | undefined;
  readonly #engine: Engine<Memory>;
  readonly #share: number;
  readonly #commonBytes: number;
  readonly #sourceOf = new WeakMap<Memory, Source<Memory>>();
  readonly #sources: Registry<Source<Memory>>;
  /** Held beyond the sources' own shares. It includes those that were collected since the last `#recount`. */
  #excessBytes = 0;
  #clock = 0;

  constructor(engine: Engine<Memory>, maxBytes: number | undefined) {
    this.#engine = engine;
    this.#sources = engine.createRegistry();
    [this.#share, this.#commonBytes] = maxBytes === undefined ? [SHARE, COMMON_BYTES] : [0, maxBytes];
  }

  get bytes(): number {
    return [...this.#sources].reduce((sum, { heldBytes }) => sum + heldBytes, 0);
  }

  /** The copy of a constant, which `fill` makes the first time, or nothing if there is no room for it. */
  obtain(constant: Binding<Memory>, derivation: Derivation, fill: (memory: Memory) => void): Memory | undefined {
    const { buffer, offset } = constant;
    const source = this.#sourceOf.get(buffer) ?? this.#register(buffer);
    const known = source.copies.get(offset)?.find(({ key }) => key === derivation.key);
    if (known) {
      known.lastUse = ++this.#clock;
      return known.memory;
    }
    const prompt = isPrompt(source, derivation) ? this.#allocate(source, derivation) : undefined;
    const memory = prompt ?? this.#allocateAfterRefusal(source, offset, derivation);
    if (!memory) return undefined;
    try {
      fill(memory);
    } catch (error) {
      this.#engine.free(memory);
      throw error;
    }
    const copy = { ...derivation, source, offset, memory, lastUse: ++this.#clock };
    source.copies.set(offset, [...(source.copies.get(offset) ?? []), copy]);
    this.#account(source, copy.byteLength);
    return memory;
  }

  /** Frees the least recently used copies, until they come to `byteLength`. False if there was none. */
  giveWay(byteLength: number): boolean {
    const copies = this.#idleSince(Infinity);
    let freed = 0;
    for (let i = 0; i < copies.length && freed <= byteLength; freed += copies[i++].byteLength) this.#evict(copies[i]);
    return copies.length > 0;
  }

  release(buffer: Memory): void {
    const source = this.#sourceOf.get(buffer);
    if (!source) return;
    for (const copy of copiesOf(source)) this.#evict(copy);
    this.#sourceOf.delete(buffer);
    this.#sources.delete(source);
  }

  #register(buffer: Memory): Source<Memory> {
    const byteLength = this.#engine.byteLengthOf(buffer);
    const shareBytes = this.#share * byteLength;
    const source: Source<Memory> = {
      byteLength,
      shareBytes,
      heldBytes: 0,
      count: 0,
      copies: new Map(),
      refusals: new Map(),
    };
    this.#sourceOf.set(buffer, source);
    this.#sources.add(source);
    return source;
  }

  #allocate(source: Source<Memory>, { byteLength }: Derivation): Memory | undefined {
    return this.#fitsBudget(source, byteLength) ? this.#engine.allocateSpare(byteLength) : undefined;
  }

  #fitsBudget(source: Source<Memory>, byteLength: number): boolean {
    return this.#excessBytes - excessOf(source) + excessOf(source, byteLength) <= this.#commonBytes;
  }

  #allocateAfterRefusal(source: Source<Memory>, offset: number, derivation: Derivation): Memory | undefined {
    if (derivation.byteLength > source.shareBytes + this.#commonBytes) return undefined;
    const name = `${offset} ${derivation.key}`;
    const refusal = source.refusals.get(name);
    if (refusal && ++refusal.count < REFUSALS_BEFORE_EVICTING) return undefined;

    if (source.refusals.size >= MAX_REFUSALS_PER_SOURCE) source.refusals.clear();
    const mayHave = refusal !== undefined || isPrompt(source, derivation);
    if (mayHave) this.#recount();
    let memory = mayHave ? this.#allocate(source, derivation) : undefined;
    for (const copy of refusal ? this.#idleSince(refusal.since) : []) {
      if (memory) break;
      // Evicting a copy that is within its own share frees memory, but none of the budget.
      const freesBudget = copy.source === source || excessOf(copy.source) > 0;
      if (!freesBudget && !this.#fitsBudget(source, derivation.byteLength)) continue;
      this.#evict(copy);
      memory = this.#allocate(source, derivation);
    }
    if (memory) source.refusals.delete(name);
    else source.refusals.set(name, { since: this.#clock, count: 1 });
    return memory;
  }

  /** The least recently used first. */
  #idleSince(time: number): Copy<Memory>[] {
    const isIdle = ({ lastUse, memory }: Copy<Memory>): boolean => lastUse <= time && memory !== this.inUse;
    const idle = [...this.#sources].flatMap(copiesOf).filter(isIdle);
    return idle.sort((one, other) => one.lastUse - other.lastUse);
  }

  #evict(copy: Copy<Memory>): void {
    const { source, offset } = copy;
    const others = source.copies.get(offset)?.filter((other) => other !== copy) ?? [];
    if (others.length > 0) source.copies.set(offset, others);
    else source.copies.delete(offset);
    this.#account(source, -copy.byteLength);
    this.#engine.free(copy.memory);
  }

  #account(source: Source<Memory>, changeBytes: number): void {
    this.#excessBytes += excessOf(source, changeBytes) - excessOf(source);
    source.heldBytes += changeBytes;
    source.count += Math.sign(changeBytes);
  }

  #recount(): void {
    this.#excessBytes = [...this.#sources].reduce((sum, source) => sum + excessOf(source), 0);
  }
}

function copiesOf<Memory>({ copies }: Source<Memory>): Copy<Memory>[] {
  return [...copies.values()].flat();
}

function isPrompt({ count, heldBytes, byteLength }: Source<unknown>, derivation: Derivation): boolean {
  return count < PROMPT_COPIES || heldBytes + derivation.byteLength <= SHARE * byteLength;
}

function excessOf({ heldBytes, shareBytes }: Source<unknown>, moreBytes = 0): number {
  return Math.max(heldBytes + moreBytes - shareBytes, 0);
}
