// Records the statements of one kernel. A TypeScript `for` or `if` acts while generating; `loop` and `when` act on the
// device.
import { checkName, checkTypeName } from './names.js';
import type { Address, Builtin, ElementType, Expression, Fragment, Instruction, Local, Memory } from './nodes.js';
import type { NumberType, SharedMemory, Statement, ValueType } from './nodes.js';
import { bytesOf, loadedType, MAX_VECTOR_BYTES } from './types.js';
import { coerce, commonType, constant, illFormed, Value, type ValueLike } from './value.js';

export type IndexType = 'u32' | 'u64';

export interface LoopRange {
  readonly start?: ValueLike;
  readonly end: ValueLike;
  readonly step?: ValueLike;
}

/** An expression that names a variable sees its value at the statement that uses the expression; `let` keeps one. */
export class Variable extends Value {
  declare readonly node: Local;
}

function builtin(name: Builtin['name']): Value {
  return new Value({ kind: 'builtin', type: 'u32', name });
}

export class KernelBuilder {
  /** Threads in a block. */
  readonly threads: number;
  /** The type of sizes, strides and offsets. */
  readonly indexType: IndexType;
  /** This thread's number in its block. */
  readonly thread = builtin('thread');
  /** This block's number in the launch, however that was cut into parts and its grid folded. */
  readonly block: Value;
  readonly sharedMemories: SharedMemory[] = [];
  #statements: Statement[] = [];
  readonly #uses = new Map<string, number>();

  constructor(threads: number, indexType: IndexType, firstBlock: ValueLike = 0) {
    this.threads = threads;
    this.indexType = indexType;
    const row = builtin('blockZ').to(indexType).fma(builtin('gridY'), builtin('blockY'));
    this.block = this.let('block', row.fma(builtin('gridX'), builtin('blockX')).add(firstBlock));
  }

  get statements(): readonly Statement[] {
    return this.#statements;
  }

  /** This thread's number in the launch. */
  get globalThread(): Value {
    return this.block.fma(this.threads, this.thread);
  }

  /** `value` as the index type. */
  index(value: ValueLike): Value {
    return coerce(value, this.indexType, 'an index');
  }

  /** Evaluates `value` once, here. */
  let(name: string, value: Value): Value {
    const { node } = value;
    const isSettled = node.kind === 'local' ? !node.mutable : ['constant', 'parameter', 'builtin'].includes(node.kind);
    if (isSettled) return value;
    const local = this.#local(name, value.type, false);
    this.#statements.push({ kind: 'declare', local, value: node });
    return new Value(local);
  }

  /** Any number. One that is not finite passes through a variable, since WGSL refuses it in a constant expression. */
  number(type: NumberType, value: number): Value {
    if (Number.isFinite(value)) return constant(type, value);
    const { buffer } = type === 'f32' ? Float32Array.of(value) : Float64Array.of(value);
    const bits =
      type === 'f32' ? constant('u32', new Uint32Array(buffer)[0]) : constant('u64', new BigUint64Array(buffer)[0]);
    return this.let('notFinite', this.variable('bits', bits).reinterpret(type));
  }

  variable(name: string, initial: Value): Variable {
    const local = this.#local(name, initial.type, true);
    this.#statements.push({ kind: 'declare', local, value: initial.node });
    return new Variable(local);
  }

  assign({ node: local }: Variable, value: ValueLike): void {
    this.#statements.push({ kind: 'assign', local, value: coerce(value, local.type, local.name).node });
  }

  shared(name: string, element: ElementType, length: number, alignmentBytes = MAX_VECTOR_BYTES): SharedMemory {
    const memory: SharedMemory = { space: 'shared', name: this.#unique(name), element, length, alignmentBytes };
    this.sharedMemories.push(memory);
    return memory;
  }

  address(memory: Memory, index: ValueLike): Address {
    const typed = memory.space === 'shared' ? coerce(index, 'u32', `an index of ${memory.name}`) : this.index(index);
    return { kind: 'address', memory, index: typed.node };
  }

  /** `count` neighbouring elements from an index that is a multiple of `count`; zeros where `guard` is false. */
  load(memory: Memory, index: ValueLike, count = 1, guard?: Value): Value[] {
    checkVector(memory, count);
    const results = Array.from({ length: count }, () => this.#local('loaded', loadedType(memory.element), false));
    this.#statements.push({ kind: 'load', results, address: this.address(memory, index), guard: guardOf(guard) });
    return results.map((local) => new Value(local));
  }

  store(memory: Memory, index: ValueLike, values: readonly Value[], guard?: Value): void {
    checkVector(memory, values.length);
    if (memory.space === 'global' && !memory.writable) throw illFormed(`${memory.name} is read-only`);
    const nodes = values.map((value) => coerce(value, loadedType(memory.element), `a store to ${memory.name}`).node);
    this.#statements.push({
      kind: 'store',
      values: nodes,
      address: this.address(memory, index),
      guard: guardOf(guard),
    });
  }

  /** The counter is a `u64` if any bound is, and otherwise a `u32`. */
  loop(name: string, { start = 0, end, step = 1 }: LoopRange, emit: (counter: Value) => void): void {
    const type = commonType(constant('u32', 0), start, end, step);
    const [from, to, by] = [start, end, step].map((bound) => this.let(`${name}Bound`, coerce(bound, type, name)).node);
    const counter = this.#local(name, type, false);
    const body = this.#nested(() => emit(new Value(counter)));
    this.#statements.push({ kind: 'loop', counter, start: from, end: to, step: by, body });
  }

  when(condition: Value, emit: () => void, emitOtherwise: () => void = () => undefined): void {
    if (condition.known !== undefined) return condition.known ? emit() : emitOtherwise();
    const [body, otherwise] = [this.#nested(emit), this.#nested(emitOtherwise)];
    this.#statements.push({ kind: 'branch', condition: coerce(condition, 'bool', 'when').node, body, otherwise });
  }

  /** Before a barrier or a shuffle, `condition` has to be the same in the whole block. */
  returnIf(condition: Value): void {
    this.when(condition, () => void this.#statements.push({ kind: 'return' }));
  }

  barrier(): void {
    this.#statements.push({ kind: 'barrier' });
  }

  shuffleXor(value: Value, mask: number): Value {
    const result = this.#local('shuffled', value.type, false);
    this.#statements.push({ kind: 'shuffle', result, value: value.node, mask });
    return new Value(result);
  }

  /** Declares a variable of one of the target's own types. */
  fragment(name: string, typeName: string): Fragment {
    const fragment: Fragment = { kind: 'fragment', name: this.#unique(name), typeName: checkTypeName(typeName) };
    this.#statements.push({ kind: 'declareFragment', fragment });
    return fragment;
  }

  /** Issues one of the target's own instructions. */
  native(
    instruction: Instruction,
    outputs: readonly (Variable | Fragment)[],
    inputs: readonly (Value | Address | Fragment)[],
  ): void {
    this.#statements.push({
      kind: 'native',
      instruction,
      outputs: outputs.map((output) => (output instanceof Value ? output.node : output)),
      inputs: inputs.map((input) => (input instanceof Value ? input.node : input)),
    });
  }

  #nested(emit: () => void): Statement[] {
    const outer = this.#statements;
    const inner: Statement[] = (this.#statements = []);
    emit();
    this.#statements = outer;
    return inner;
  }

  #local(name: string, type: ValueType, mutable: boolean): Local {
    return { kind: 'local', type, name: this.#unique(name), mutable };
  }

  #unique(name: string): string {
    const uses = this.#uses.get(name) ?? 0;
    this.#uses.set(name, uses + 1);
    return `${checkName(name)}_${uses}`;
  }
}

function guardOf(guard: Value | undefined): Expression | undefined {
  return !guard || guard.known === 1 ? undefined : coerce(guard, 'bool', 'a guard').node;
}

function checkVector({ name, element }: Memory, count: number): void {
  if ([1, 2, 4, 8, 16].includes(count) && count * bytesOf(element) <= MAX_VECTOR_BYTES) return;
  throw illFormed(`${name} cannot move ${count} × ${element} at once; a vector is a power of two, up to 16 bytes`);
}
