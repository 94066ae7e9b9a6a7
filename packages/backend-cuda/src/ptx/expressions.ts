// Expressions as PTX. Every float operation names its rounding, which forbids ptx-opt and ptxas to fuse it with another.
import { isFloat, isSigned, isWide } from '@warpweft/kernel-ir';
import type { Binary, Builtin, Constant, Expression, Local, Select, Unary, ValueType } from '@warpweft/kernel-ir';

import { bitsOf, type Assembly, type Computation, type RegisterType } from './assembly.js';

/** An element of 8 or 16 bits that a load left in a word with its neighbours. It is taken out only where it is needed. */
export interface Field {
  readonly word: string;
  readonly firstBit: number;
  readonly bits: number;
}

const BUILTINS: Readonly<Record<Builtin['name'], string>> = {
  thread: '%tid.x',
  blockX: '%ctaid.x',
  blockY: '%ctaid.y',
  blockZ: '%ctaid.z',
  gridX: '%nctaid.x',
  gridY: '%nctaid.y',
};

/** The type suffix of an arithmetic instruction. */
export function suffixOf(type: ValueType): string {
  return type === 'bool' ? 'pred' : type.replace('i', 's');
}

export function parameterName(name: string): string {
  return `param_${name}`;
}

export function computation(opcode: string, ...operands: (string | number)[]): Computation {
  return { opcode, operands: operands.map(String) };
}

function literalOf({ type, value }: Constant): string {
  if (!isFloat(type)) return String(value);
  const view = new DataView(new ArrayBuffer(8));
  if (type === 'f32') view.setFloat32(0, Number(value));
  else view.setFloat64(0, Number(value));
  const digits = view.getBigUint64(0).toString(16).toUpperCase().padStart(16, '0');
  return type === 'f32' ? `0f${digits.slice(0, 8)}` : `0d${digits}`;
}

export class Expressions {
  readonly #assembly: Assembly;
  readonly #locals = new Map<string, string | Field>();

  constructor(assembly: Assembly) {
    this.#assembly = assembly;
  }

  bind({ name }: Local, place: string | Field): void {
    this.#locals.set(name, place);
  }

  fieldOf(expression: Expression): Field | undefined {
    const place = expression.kind === 'local' ? this.#locals.get(expression.name) : undefined;
    return typeof place === 'object' ? place : undefined;
  }

  /** A register or a literal. */
  operand(expression: Expression): string {
    const lowered = this.#lower(expression);
    return typeof lowered === 'string' ? lowered : this.#assembly.compute(expression.type, lowered);
  }

  register(expression: Expression): string {
    const operand = this.operand(expression);
    return operand.startsWith('%') ? operand : this.#assembly.compute(expression.type, move(expression.type, operand));
  }

  declare(local: Local, value: Expression): void {
    const assembly = this.#assembly;
    if (local.mutable) {
      this.bind(local, assembly.variable(local.type, local.name));
      return this.assign(local, value);
    }
    const lowered = this.#lower(value);
    if (typeof lowered !== 'string') return this.bind(local, assembly.compute(local.type, lowered, local.name));
    const needsCopy = assembly.isVariable(lowered);
    this.bind(local, needsCopy ? assembly.compute(local.type, move(local.type, lowered), local.name) : lowered);
  }

  assign(local: Local, value: Expression): void {
    const lowered = this.#lower(value);
    const { opcode, operands } = typeof lowered === 'string' ? move(local.type, lowered) : lowered;
    const variable = this.operand(local);
    this.#assembly.emit(opcode, [variable, ...operands]);
    this.#assembly.changed(variable);
  }

  /** Writes all but the last step. */
  #lower(expression: Expression): string | Computation {
    const { type } = expression;
    switch (expression.kind) {
      case 'constant':
        return type === 'bool' ? computation('setp.ne.u32', expression.value.toString(), 0) : literalOf(expression);
      case 'parameter':
        return computation(`ld.param.${suffixOf(type)}`, `[${parameterName(expression.name)}]`);
      case 'builtin':
        return computation('mov.u32', BUILTINS[expression.name]);
      case 'local': {
        const field = this.fieldOf(expression);
        if (field) return computation(`bfe.${suffixOf(type)}`, field.word, field.firstBit, field.bits);
        return this.#locals.get(expression.name) as string;
      }
      case 'unary':
        return this.#unary(expression);
      case 'binary':
        return this.#binary(expression);
      case 'fma': {
        const operands = [expression.left, expression.right, expression.addend].map((part) => this.operand(part));
        return computation(`fma.rn.${type}`, ...operands);
      }
      case 'select':
        return this.#select(expression);
    }
  }

  #step(type: RegisterType, opcode: string, ...operands: string[]): string {
    return this.#assembly.compute(type, { opcode, operands });
  }

  #unary({ op, type, operand }: Unary): string | Computation {
    const source = this.register(operand);
    switch (op) {
      case 'neg':
      case 'abs':
      case 'not':
        return computation(`${op}.${suffixOf(type)}`, source);
      case 'exp2':
        return computation('ex2.approx.f32', source);
      case 'reciprocal':
        return computation('rcp.approx.ftz.f32', source);
      case 'sqrt':
        return computation(`sqrt.rn.${type}`, source);
      case 'reinterpret':
        return computation(isWide(type) ? 'mov.b64' : 'mov.b32', source);
      case 'fromHalf':
        return computation('cvt.f32.f16', this.#step('b16', 'cvt.u16.u32', source));
      case 'toHalf':
        return computation('cvt.u32.u16', this.#step('b16', 'cvt.rn.f16.f32', source));
      case 'convert':
        return this.#convert(source, operand.type, type);
    }
  }

  #convert(source: string, from: ValueType, to: ValueType): string | Computation {
    const types = `${suffixOf(to)}.${suffixOf(from)}`;
    if (isFloat(to)) return computation(from === 'f32' ? `cvt.${types}` : `cvt.rn.${types}`, source);
    if (!isFloat(from)) {
      if (isWide(from) === isWide(to)) return source;
      return computation(isWide(from) ? 'cvt.u32.u64' : isSigned(from) ? 'cvt.s64.s32' : 'cvt.u64.u32', source);
    }
    if (!isWide(from) && !isWide(to)) return computation(`cvt.rzi.${types}`, source);
    // With 64 bits on either side, the hardware turns NaN into the top bit and not into 0.
    const isNaN = this.#step('bool', `setp.nan.${from}`, source, source);
    return computation(`selp.${bitsOf(to)}`, 0, this.#step(to, `cvt.rzi.${types}`, source), isNaN);
  }

  #binary({ op, left, right }: Binary): Computation {
    const { type } = left;
    const operands = [this.operand(left), this.operand(right)];
    const suffix = suffixOf(type);
    if (isFloat(type) && (op === 'min' || op === 'max')) {
      // The instruction passes over a NaN. Its form that does not is only for f32, from sm_80 on.
      const isNaN = this.#step('bool', `setp.nan.${type}`, ...operands);
      const notANumber = literalOf({ kind: 'constant', type, value: NaN });
      return computation(`selp.${type}`, notANumber, this.#step(type, `${op}.${type}`, ...operands), isNaN);
    }
    switch (op) {
      case 'and':
      case 'or':
      case 'xor':
      case 'shl':
        return { opcode: `${op}.${bitsOf(type)}`, operands };
      case 'lt':
      case 'le':
        return { opcode: `setp.${op}.${suffix}`, operands };
      case 'eq':
        if (type === 'bool') return computation('not.pred', this.#step('bool', 'xor.pred', ...operands));
        return { opcode: `setp.eq.${suffix}`, operands };
      case 'ne':
        return { opcode: type === 'bool' ? 'xor.pred' : `setp.${isFloat(type) ? 'neu' : 'ne'}.${suffix}`, operands };
      default:
        return { opcode: `${op}${isFloat(type) ? '.rn' : op === 'mul' ? '.lo' : ''}.${suffix}`, operands };
    }
  }

  #select({ type, condition, ifTrue, ifFalse }: Select): Computation {
    const [test, yes, no] = [condition, ifTrue, ifFalse].map((part) => this.operand(part));
    if (type !== 'bool') return computation(`selp.${bitsOf(type)}`, yes, no, test);
    const otherwise = this.#step('bool', 'and.pred', this.#step('bool', 'not.pred', test), no);
    return computation('or.pred', this.#step('bool', 'and.pred', test, yes), otherwise);
  }
}

function move(type: ValueType, source: string): Computation {
  return computation(`mov.${bitsOf(type)}`, source);
}
