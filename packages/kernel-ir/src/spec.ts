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

/** The marked leaves, in the order in which `mapLeaves` meets them. Every new size passes here, so it copies nothing. */
export function leavesOf(spec: unknown, leaves: (Argument | BufferArgument)[] = []): (Argument | BufferArgument)[] {
  if (spec instanceof Argument || spec instanceof BufferArgument) leaves.push(spec);
  else if (typeof spec === 'object' && spec !== null) for (const item of Object.values(spec)) leavesOf(item, leaves);
  return leaves;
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
