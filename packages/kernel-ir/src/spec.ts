// A kernel's inputs, declared once. A spec is a tree of plain data in which some leaves are marked as arguments or
// buffers. The rest of the tree selects the code, and the marked leaves are passed at launch. The function that emits
// the kernel gets the same tree with Values and Memories in their place, so it cannot depend on a size by accident.
import type { ElementType, GlobalMemory, NumberType } from './nodes.js';
import type { Value } from './value.js';

export class Argument {
  /** `index` is `u32` if every index and buffer of the launch is below 2³¹, and otherwise `u64`. */
  readonly type: NumberType | 'index';
  readonly value: number;
  /** Whether the value is compiled into the kernel. */
  readonly isFixed: boolean;
  /** Which of a call's scalars replaces the value. */
  readonly slot: number | undefined;

  constructor(type: NumberType | 'index', value: number, isFixed: boolean, slot?: number) {
    this.type = type;
    this.value = value;
    this.isFixed = isFixed;
    this.slot = slot;
  }

  /** The part that selects the code. */
  toJSON(): string {
    return this.isFixed ? `${this.type} ${this.value}` : this.type;
  }
}

/** A size, stride or offset. A negative one wraps, so adding it subtracts. */
export function index(value: number): Argument {
  return new Argument('index', value, false);
}

/** An index that is compiled into the kernel. */
export function fixed(value: number): Argument {
  return new Argument('index', value, true);
}

/** With a `slot`, `argumentsWith` replaces the value by that one of its scalars. */
export function scalar(type: NumberType, value: number, slot?: number): Argument {
  return new Argument(type, value, false, slot);
}

export interface BufferUse {
  readonly element: ElementType;
  readonly writable: boolean;
  /** How many elements the kernel may reach. */
  readonly span: number;
  /** Which memory to bind. Its meaning is the caller's. */
  readonly slot: number;
}

export class BufferArgument {
  readonly use: BufferUse;

  constructor(use: BufferUse) {
    this.use = use;
  }

  /** The part that selects the code. */
  toJSON(): string {
    return `${this.use.element}${this.use.writable ? ' writable' : ''}`;
  }
}

export function buffer(use: BufferUse): BufferArgument {
  return new BufferArgument(use);
}

/** A spec as the kernel sees it. */
export type Bound<Spec> = Spec extends Argument
  ? Value
  : Spec extends BufferArgument
    ? GlobalMemory
    : Spec extends object
      ? { readonly [Key in keyof Spec]: Bound<Spec[Key]> }
      : Spec;

/** The marked leaves of a spec, in the order in which `mapLeaves` meets them. */
export interface Leaves {
  readonly marked: Argument[];
  readonly buffers: BufferUse[];
}

type Tree = Readonly<Record<string, unknown>>;

/** The part of a spec that selects the code, in a form that other specs are quickly compared with. */
export class Pattern {
  /** A marked leaf, a plain one, or the patterns of a branch's items. */
  readonly #node: unknown;
  /** Of a branch that is not an array. */
  readonly #keys: readonly string[] | undefined;

  constructor(spec: unknown) {
    const isLeaf =
      typeof spec !== 'object' || spec === null || spec instanceof Argument || spec instanceof BufferArgument;
    this.#node = isLeaf
      ? spec
      : Array.from(Array.isArray(spec) ? spec : Object.values(spec), (item) => new Pattern(item));
    this.#keys = isLeaf || Array.isArray(spec) ? undefined : Object.keys(spec);
  }

  /** Whether `spec` selects the same code. Collects its leaves on the way. */
  matches(spec: unknown, leaves: Leaves): boolean {
    const node = this.#node;
    if (typeof node !== 'object' || node === null) return spec === node || Object.is(spec, node);
    if (Array.isArray(node)) return this.#matchesBranch(node as Pattern[], spec, leaves);
    if (node instanceof Argument) {
      if (!(spec instanceof Argument) || spec.type !== node.type || spec.isFixed !== node.isFixed) return false;
      leaves.marked.push(spec);
      return spec.slot === node.slot && (!node.isFixed || spec.value === node.value);
    }
    if (!(spec instanceof BufferArgument)) return false;
    leaves.buffers.push(spec.use);
    const { element, writable } = (node as BufferArgument).use;
    return spec.use.element === element && spec.use.writable === writable;
  }

  #matchesBranch(items: readonly Pattern[], spec: unknown, leaves: Leaves): boolean {
    const keys = this.#keys;
    if (!keys) {
      if (!Array.isArray(spec) || spec.length !== items.length) return false;
      for (let at = 0; at < items.length; at++) if (!items[at].matches(spec[at], leaves)) return false;
      return true;
    }
    if (typeof spec !== 'object' || spec === null || Array.isArray(spec)) return false;
    let at = 0;
    for (const key in spec) {
      if (key === keys[at] ? !items[at++].matches((spec as Tree)[key], leaves) : Object.hasOwn(spec, key)) return false;
    }
    return at === keys.length;
  }
}

/** Copies a spec, replacing each marked leaf. `name` is the path to it, such as `lhs_bounds0_size`. */
export function mapLeaves(
  spec: unknown,
  replace: (leaf: Argument | BufferArgument, name: string) => unknown,
  name = '',
): unknown {
  if (spec instanceof Argument || spec instanceof BufferArgument) return replace(spec, name);
  if (typeof spec !== 'object' || spec === null) return spec;
  if (Array.isArray(spec)) {
    return spec.map((item, position) => mapLeaves(item, replace, name + (/\d$/.test(name) ? '_' : '') + position));
  }
  const entries = Object.entries(spec).map(([key, item]) => [
    key,
    mapLeaves(item, replace, name ? `${name}_${key}` : key),
  ]);
  return Object.fromEntries(entries);
}
