// A bounded cache of prepared calls. A hit builds no key, since it is most of a small call's cost.
import { mixHash, type Layout } from '../geometry/layout.js';
import { isRecord, keysOf } from '../options.js';
import type { Contract } from './contract.js';
import type { Prepared } from './prepared.js';

interface HasLayout {
  readonly layout: Layout;
}

/** The values of a contract's `argument` and `options`, in that order. */
export type Settings = readonly unknown[];

interface Entry {
  readonly prepared: Prepared;
  readonly settings: Settings;
  /** The places among the settings of the scalars that may change. */
  readonly varying: readonly number[];
}

/** Calls that differ only in their options share a hash. */
const ENTRIES_PER_HASH = 32;
const MAX_OPTION_DEPTH = 3;

/** Two generations: what is not used for a whole one is dropped. */
export class PlanCache {
  readonly #entriesPerGeneration: number;
  #young = new Map<number, Entry[]>();
  #old = new Map<number, Entry[]>();
  #added = 0;
  /** A loop over one small call skips even the hash. */
  #recent: Entry | undefined;

  constructor(entriesPerGeneration: number) {
    this.#entriesPerGeneration = entriesPerGeneration;
  }

  find(
    contract: Contract,
    inputs: readonly (HasLayout | undefined)[],
    out: HasLayout | undefined,
    settings: Settings,
  ): Prepared | undefined {
    const recent = this.#recent;
    if (recent && isCall(recent, contract, inputs, out) && hasSettings(recent, settings)) return recent.prepared;
    const hash = hashOf(inputs, out);
    const entries = this.#young.get(hash) ?? this.#promote(hash);
    if (!entries) return undefined;
    for (let index = entries.length - 1; index >= 0; index--) {
      const entry = entries[index];
      if (!isCall(entry, contract, inputs, out) || !hasSettings(entry, settings)) continue;
      this.#recent = entry;
      return entry.prepared;
    }
    return undefined;
  }

  /** `scalarPlaces` says which of the settings are scalars. */
  add(
    inputs: readonly (HasLayout | undefined)[],
    out: HasLayout | undefined,
    settings: Settings,
    prepared: Prepared,
    scalarPlaces: readonly number[],
  ): void {
    const varying = prepared.kernel.takesScalars ? scalarPlaces.filter((at) => mayVary(prepared, settings[at])) : [];
    const hash = hashOf(inputs, out);
    const earlier = this.#young.get(hash)?.slice(1 - ENTRIES_PER_HASH) ?? [];
    this.#store(hash, [...earlier, { prepared, settings, varying }], 1);
  }

  #promote(hash: number): Entry[] | undefined {
    const entries = this.#old.get(hash);
    if (entries) this.#store(hash, entries, entries.length);
    return entries;
  }

  #store(hash: number, entries: Entry[], added: number): void {
    this.#added += added;
    if (this.#added > this.#entriesPerGeneration)
      [this.#old, this.#young, this.#added] = [this.#young, new Map<number, Entry[]>(), added];
    this.#young.set(hash, entries);
  }
}

function hashOf(inputs: readonly (HasLayout | undefined)[], out: HasLayout | undefined): number {
  let hash = out ? out.layout.hash : 0;
  for (let index = 0; index < inputs.length; index++) hash = mixHash(hash, inputs[index]?.layout.hash ?? 0);
  return hash;
}

function fits(layout: Layout | undefined, operand: HasLayout | undefined): boolean {
  if (layout === undefined) return operand === undefined;
  return operand !== undefined && layout.equals(operand.layout);
}

function isCall(
  { prepared }: Entry,
  contract: Contract,
  inputs: readonly (HasLayout | undefined)[],
  out: HasLayout | undefined,
): boolean {
  const { signature } = prepared;
  if (prepared.contract !== contract || signature.inputs.length !== inputs.length || !fits(signature.out, out))
    return false;
  for (let index = 0; index < inputs.length; index++) if (!fits(signature.inputs[index], inputs[index])) return false;
  return true;
}

/** Contracts and kernels treat 0 and 1 specially, so those are settings like any other. */
function mayVary({ description: { acceptsScalar = Number.isFinite } }: Prepared, value: unknown): boolean {
  return typeof value === 'number' && value !== 0 && value !== 1 && acceptsScalar(value);
}

function hasSettings({ prepared, settings: known, varying }: Entry, settings: Settings): boolean {
  for (let at = 0; at < known.length; at++) {
    if (known[at] === undefined && settings[at] === undefined) continue;
    if (!isSame(known[at], settings[at]) && !(varying.includes(at) && mayVary(prepared, settings[at]))) return false;
  }
  return true;
}

/** A copy that the caller cannot change. */
export function snapshot(value: unknown, depth = 0): unknown {
  if (depth > MAX_OPTION_DEPTH) return value;
  if (Array.isArray(value)) return value.map((item) => snapshot(item, depth + 1));
  if (!isRecord(value)) return value;
  return Object.fromEntries(keysOf(value).map((key) => [key, snapshot(value[key], depth + 1)]));
}

/** `known` passed validation, so it is finite and shallow. */
function isSame(known: unknown, value: unknown): boolean {
  if (typeof known !== 'object') return Object.is(known, value);
  if (Array.isArray(known)) {
    return (
      Array.isArray(value) && known.length === value.length && known.every((item, index) => isSame(item, value[index]))
    );
  }
  if (!isRecord(known) || !isRecord(value)) return false;
  const keys = Object.keys(known);
  return keys.length === keysOf(value).length && keys.every((key) => key in value && isSame(known[key], value[key]));
}
