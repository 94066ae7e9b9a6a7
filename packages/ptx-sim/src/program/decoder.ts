// What an instruction's definition sees of it: its modifiers, and its operands as registers. Literals, addresses of
// variables and special registers all become registers too, so definitions deal with one kind of operand.
import type { WarpweftError } from '@warpweft/dtype';
import type * as Ptx from '@warpweft/ptx-opt';
import { invalidPtx, mnemonicOf, printOperand, typeBytes } from '@warpweft/ptx-opt/internal';

import { findSpecial, isTimer } from '../machine/special-registers.js';
import { Pointer, type Space } from '../memory/pointer.js';
import { siteOf } from '../memory/shadow.js';
import type { Compiler } from './compiler.js';
import { bitsOfLiteral } from './literals.js';
import { Modifiers, Unimplemented } from './modifiers.js';
import type { Names } from './names.js';
import type { Behavior, Execute, Slot, Target } from './program.js';
import { planeCount, WARP_SIZE, type Register } from './registers.js';
import { spaceOf } from './storage.js';
import { bitsOf } from './types.js';

export type Definition = (decoder: Decoder) => Behavior;
/** By opcode. */
export type Definitions = Readonly<Record<string, Definition>>;

/** An operand, or its position. */
type Which = Ptx.Operand | number;

const COMPONENTS = ['x', 'y', 'z', 'w'];
const COLOURS = ['r', 'g', 'b', 'a'];
/** `L<9999>` is short, and a list may repeat it. */
const MAX_TABLE_ENTRIES = 1_000_000;
const MAX_DISPLACEMENT = 2n ** 40n;

export class Decoder {
  readonly compiler: Compiler;
  readonly names: Names;
  readonly instruction: Ptx.Instruction;
  readonly mnemonic: string;
  readonly modifiers: Modifiers;
  readonly operandCount: number;
  readonly reads: number[] = [];
  readonly writes: number[] = [];
  /** What must run first to give the operands their values. */
  readonly preludes: Execute[] = [];

  constructor(compiler: Compiler, names: Names, instruction: Ptx.Instruction) {
    this.compiler = compiler;
    this.names = names;
    this.instruction = instruction;
    this.mnemonic = mnemonicOf(instruction);
    this.modifiers = new Modifiers(instruction.modifiers);
    this.operandCount = instruction.operands.length;
  }

  invalid(problem: string): WarpweftError {
    return invalidPtx(this.instruction.line, `${this.mnemonic}: ${problem}`);
  }

  /** A form that the simulator does not know may well take other operands, so the modifiers are judged first. */
  expectOperands(min: number, max = min): void {
    if (this.operandCount >= min && this.operandCount <= max) return;
    this.modifiers.checkAllTaken();
    throw this.invalid(`expected ${min === max ? min : `${min} to ${max}`} operands, but got ${this.operandCount}`);
  }

  operand(which: Which): Ptx.Operand {
    if (typeof which !== 'number') return which;
    if (which >= this.operandCount) throw this.invalid(`operand ${which + 1} is missing`);
    return this.instruction.operands[which];
  }

  /** The members of `{a, b}`, `a|b`, `(a, b)` or a vector register; any other operand alone. */
  elements(which: Which, count?: number): readonly Ptx.Operand[] {
    const operand = this.operand(which);
    let elements = 'elements' in operand ? operand.elements : [operand];
    if (operand.kind === 'register' && !operand.component) {
      const length = this.names.findVariable(operand.name)?.vectorLength;
      if (length) elements = COMPONENTS.slice(0, length).map((component) => ({ ...operand, component }));
    }
    if (elements.length === 0 && operand.kind !== 'list') throw this.invalid('a vector is empty');
    if (count !== undefined && elements.length !== count) {
      throw this.invalid(`operand ${printOperand(operand)} should have ${count} elements`);
    }
    return elements;
  }

  source(which: Which, type: string): Register {
    const operand = this.operand(which);
    const { registers } = this.compiler.storage;
    switch (operand.kind) {
      case 'register': {
        const register = this.register(operand, type);
        this.reads.push(register.id);
        return operand.negation ? this.negate(register, operand.negation) : this.plus(register, operand.offset);
      }
      case 'integer':
      case 'float':
        return registers.constant(bitsOfLiteral(operand, type), bitsOf(type));
      case 'special':
        return this.plus(this.special(operand.name, bitsOf(type)), operand.offset);
      case 'symbol':
        return this.addressOf(operand.name, operand.offset);
      case 'element':
        if (operand.index) throw new Unimplemented('the simulator indexes arrays by constants only');
        return this.addressOf(operand.name, operand.offset * BigInt(typeBytes(this.variable(operand.name).type)));
      default:
        throw this.invalid(`expected a value, but got ${printOperand(operand)}`);
    }
  }

  destination(which: Which, type: string): Register {
    const operand = this.operand(which);
    if (operand.kind === 'sink') return this.scratch(type);
    if (operand.kind !== 'register') throw this.invalid(`expected a register, but got ${printOperand(operand)}`);
    const register = this.register(operand, type);
    register.isEverSet = true;
    this.writes.push(register.id);
    return register;
  }

  /** A register of this instruction's own. */
  scratch(type: string): Register {
    return this.compiler.storage.registers.allocate('a temporary', bitsOf(type));
  }

  integer(which: Which): number {
    const operand = this.operand(which);
    if (operand.kind !== 'integer') throw this.invalid(`expected a constant, but got ${printOperand(operand)}`);
    return Number(operand.value);
  }

  /**
   * An operand in square brackets. `flags` are those of a shadow site. With `isCopied`, the address stays good while the
   * instruction overwrites its register.
   */
  pointer(which: Which, space: Space, flags = 0, { isCopied = false } = {}): Pointer {
    const operand = this.operand(which);
    const site = siteOf(this.instruction.line ?? 0, flags);
    if (operand.kind === 'element')
      return new Pointer(spaceOf(this.variable(operand.name)), this.source(operand, 'u64'), 0, site);
    if (operand.kind !== 'address') throw this.invalid(`expected an address, but got ${printOperand(operand)}`);
    const { base, offset, coordinates } = operand;
    if (coordinates) throw new Unimplemented('the simulator has no textures, surfaces or tensor maps');
    if (!base) return new Pointer(space, this.source({ kind: 'integer', value: offset }, 'u64'), 0, site);
    if (offset > MAX_DISPLACEMENT || offset < -MAX_DISPLACEMENT)
      throw this.invalid(`the offset ${offset} is too large`);
    const actualSpace = base.kind === 'symbol' ? spaceOf(this.variable(base.name)) : space;
    if (space !== 'generic' && actualSpace !== space) throw this.invalid(`${base.name} lies in another state space`);
    const register = this.source(base, 'u32');
    return new Pointer(
      actualSpace,
      isCopied && this.writes.includes(register.id) ? this.copy(register) : register,
      Number(offset),
      site,
    );
  }

  name(which: Which): string {
    const operand = this.operand(which);
    if (operand.kind !== 'symbol') throw this.invalid(`expected a name, but got ${printOperand(operand)}`);
    return operand.name;
  }

  label(name: string): Target {
    const target = this.names.findLabel(name);
    if (!target) throw this.invalid(`the label ${name} is not defined`);
    return target;
  }

  /** An argument or result of a call. A literal takes the type of the parameter that it is for. */
  slot(operand: Ptx.Operand, type = 'b64'): Slot {
    if (operand.kind !== 'symbol' && operand.kind !== 'register') return this.source(operand, type);
    return this.compiler.storage.slot(this.variable(operand.name), operand.name);
  }

  register({ name, component }: Ptx.Register, type: string): Register {
    const variable = this.variable(name);
    const axis = component ? Math.max(COMPONENTS.indexOf(component), COLOURS.indexOf(component)) : -1;
    if (component && axis < 0) throw new Unimplemented(`the simulator does not know the selector .${component}`);
    const register = this.compiler.storage.register(variable, component ? `${name}.${COMPONENTS[axis]}` : name);
    if (register.bits < bitsOf(type) || (register.bits === 1) !== (type === 'pred')) {
      throw this.invalid(`${name} is declared .${variable.type}, and cannot be used as .${type}`);
    }
    return register;
  }

  /** The targets of the `.branchtargets` list of this name. */
  table(name: string): readonly Target[] {
    const targets = this.names.findTable(name, (label) => {
      if (++this.compiler.tableEntries <= MAX_TABLE_ENTRIES) return this.label(label);
      throw this.invalid(`the lists of branch targets are over the limit of ${MAX_TABLE_ENTRIES} labels`);
    });
    if (!targets) throw this.invalid(`${name} is not a list of branch targets`);
    return targets;
  }

  private variable(name: string): Ptx.Variable {
    const variable = this.names.findVariable(name);
    if (!variable) throw this.invalid(`${name} is not declared`);
    return variable;
  }

  private addressOf(name: string, offset: bigint): Register {
    const { storage, symbols } = this.compiler;
    const address = this.names.findVariable(name) ? undefined : symbols.addressOfFunction(name);
    if (address !== undefined) return storage.registers.constant(address, 64);
    return storage.addressRegister(this.variable(name), offset);
  }

  private special(name: string, bits: number): Register {
    if (/^%reserved_smem_offset_(?:begin|\d)$/.test(name)) return this.compiler.storage.reservedShared();
    const value = findSpecial(name);
    if (value) return this.compiler.storage.registers.special(name, bits, value);
    if (!isTimer(name)) throw new Unimplemented(`the simulator does not have ${name}`);
    const timer = this.scratch('u64');
    this.preludes.push(({ words, block }) => {
      words.fill(block.grid.statistics.instructions, timer.offset, timer.offset + WARP_SIZE);
    });
    return timer;
  }

  private copy(register: Register): Register {
    const copy = this.scratch(`b${register.bits}`);
    const end = register.offset + planeCount(register) * WARP_SIZE;
    this.preludes.push(({ words }) => words.copyWithin(copy.offset, register.offset, end));
    return copy;
  }

  /** The operand `%r1+5`. It keeps the register's id, since it holds a value in just the lanes where that does. */
  private plus(register: Register, constant = 0n): Register {
    if (constant === 0n) return register;
    const { offset } = this.scratch(`b${register.bits}`);
    const addends = Array.from({ length: planeCount(register) }, (_, plane) =>
      Number(BigInt.asUintN(32, constant >> BigInt(32 * plane))),
    );
    this.preludes.push(({ words }) => {
      for (let lane = 0; lane < WARP_SIZE; lane++) {
        let carry = 0;
        addends.forEach((addend, plane) => {
          const at = plane * WARP_SIZE + lane;
          const sum = (words[register.offset + at] >>> 0) + addend + carry;
          words[offset + at] = sum;
          carry = sum >= 2 ** 32 ? 1 : 0;
        });
      }
    });
    return { ...register, offset };
  }

  private negate(register: Register, negation: string): Register {
    if (negation !== '!' || register.bits !== 1) throw new Unimplemented('the simulator negates predicates only');
    const negated = this.scratch('pred');
    this.preludes.push(({ words }) => {
      words[negated.offset] = ~words[register.offset];
    });
    return negated;
  }
}
