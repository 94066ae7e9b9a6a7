// Expressions, with methods to combine them. The meaning of each operation is on its node type.
import { WarpweftError } from '@warpweft/dtype';

import { binaryNode, constantNode } from './fold.js';
import type { BinaryOp, Expression, NumberType, UnaryOp, ValueType } from './nodes.js';
import { isFloat, isWide } from './types.js';

/** A number stands for a constant of the other side's type. */
export type ValueLike = Value | number | bigint;

export function constant(type: ValueType, value: number | bigint): Value {
  return new Value(constantNode(type, value));
}

export function illFormed(problem: string): WarpweftError {
  return new WarpweftError('INVALID_ARGUMENT', `kernel-ir: ${problem}`);
}

/** `value` as `type`. Only a `u32` changes type, to `u64`, so that one kernel serves both widths of index. */
export function coerce(value: ValueLike, type: ValueType, context: string): Value {
  if (!(value instanceof Value)) return constant(type, value);
  if (value.type === type) return value;
  if (value.type === 'u32' && type === 'u64') return value.to('u64');
  throw illFormed(`${context} needs ${type}, got ${value.type}; convert it with to()`);
}

export function commonType(first: Value, ...others: readonly ValueLike[]): ValueType {
  const widens = first.type === 'u32' && others.some((other) => other instanceof Value && other.type === 'u64');
  return widens ? 'u64' : first.type;
}

export class Value {
  readonly node: Expression;

  constructor(node: Expression) {
    this.node = node;
  }

  get type(): ValueType {
    return this.node.type;
  }

  /** The value, if it is known while generating. */
  get known(): number | undefined {
    return this.node.kind === 'constant' ? Number(this.node.value) : undefined;
  }

  add(other: ValueLike): Value {
    return this.#binary('add', other);
  }

  sub(other: ValueLike): Value {
    return this.#binary('sub', other);
  }

  mul(other: ValueLike): Value {
    return this.#binary('mul', other);
  }

  div(other: ValueLike): Value {
    return this.#binary('div', other);
  }

  rem(other: ValueLike): Value {
    return this.#binary('rem', other);
  }

  min(other: ValueLike): Value {
    return this.#binary('min', other);
  }

  max(other: ValueLike): Value {
    return this.#binary('max', other);
  }

  and(other: ValueLike): Value {
    return this.#binary('and', other);
  }

  or(other: ValueLike): Value {
    return this.#binary('or', other);
  }

  xor(other: ValueLike): Value {
    return this.#binary('xor', other);
  }

  lt(other: ValueLike): Value {
    return this.#binary('lt', other);
  }

  le(other: ValueLike): Value {
    return this.#binary('le', other);
  }

  eq(other: ValueLike): Value {
    return this.#binary('eq', other);
  }

  ne(other: ValueLike): Value {
    return this.#binary('ne', other);
  }

  gt(other: ValueLike): Value {
    return coerce(other, commonType(this, other), 'gt').lt(this);
  }

  ge(other: ValueLike): Value {
    return coerce(other, commonType(this, other), 'ge').le(this);
  }

  shl(count: ValueLike): Value {
    return new Value(binaryNode('shl', this.node, coerce(count, 'u32', 'shl').node));
  }

  shr(count: ValueLike): Value {
    return new Value(binaryNode('shr', this.node, coerce(count, 'u32', 'shr').node));
  }

  /** `this · factor + addend`: fused for floats, wrapping for integers. */
  fma(factor: ValueLike, addend: ValueLike): Value {
    const { type, node: left } = this;
    if (!isFloat(type)) return this.mul(factor).add(addend);
    const [right, summand] = [factor, addend].map((operand) => coerce(operand, type, 'fma').node);
    return new Value({ kind: 'fma', type, left, right, addend: summand });
  }

  /** `this ? ifTrue : ifFalse`. At least one side is a Value, to give the type. */
  select(ifTrue: ValueLike, ifFalse: ValueLike): Value {
    const typed = [ifTrue, ifFalse].find((side) => side instanceof Value);
    if (!typed) throw illFormed('select cannot tell the type of two numbers; make one a constant()');
    const type = commonType(typed, ifFalse);
    const [yes, no] = [coerce(ifTrue, type, 'select'), coerce(ifFalse, type, 'select')];
    if (this.known !== undefined) return this.known ? yes : no;
    const condition = coerce(this, 'bool', 'select').node;
    return new Value({ kind: 'select', type, condition, ifTrue: yes.node, ifFalse: no.node });
  }

  neg(): Value {
    return this.#unary('neg', this.type, isFloat(this.type));
  }

  abs(): Value {
    return this.#unary('abs', this.type, isFloat(this.type));
  }

  not(): Value {
    return this.known === undefined ? this.#unary('not', 'bool', this.type === 'bool') : this.eq(0);
  }

  exp2(): Value {
    return this.#unary('exp2', 'f32', this.type === 'f32');
  }

  reciprocal(): Value {
    return this.#unary('reciprocal', 'f32', this.type === 'f32');
  }

  sqrt(): Value {
    return this.#unary('sqrt', this.type, isFloat(this.type));
  }

  /** Looks at the bits of an `f32`, since a shading language may assume that comparisons never meet NaN. */
  isNaN(): Value {
    return this.type === 'f32' ? this.reinterpret('u32').and(0x7fffffff).gt(0x7f800000) : this.ne(this);
  }

  fromHalf(): Value {
    return this.#unary('fromHalf', 'f32', this.type === 'u32');
  }

  toHalf(): Value {
    return this.#unary('toHalf', 'u32', this.type === 'f32');
  }

  to(type: NumberType): Value {
    if (type === this.type) return this;
    if (this.node.kind === 'constant' && !isFloat(this.type)) return constant(type, this.node.value);
    return this.#unary('convert', type, this.type !== 'bool');
  }

  reinterpret(type: NumberType): Value {
    if (type === this.type) return this;
    return this.#unary('reinterpret', type, this.type !== 'bool' && isWide(type) === isWide(this.type));
  }

  #binary(op: BinaryOp, other: ValueLike): Value {
    const type = commonType(this, other);
    return new Value(binaryNode(op, coerce(this, type, op).node, coerce(other, type, op).node));
  }

  #unary(op: UnaryOp, type: ValueType, isDefined: boolean): Value {
    if (!isDefined) throw illFormed(`${op} is not defined from ${this.type} to ${type}`);
    return new Value({ kind: 'unary', type, op, operand: this.node });
  }
}

/** The conjunction of the conditions that are given; true if there are none. */
export function all(...conditions: readonly (Value | undefined)[]): Value {
  return conditions.reduce<Value>((both, next) => (next ? both.and(next) : both), constant('bool', 1));
}
