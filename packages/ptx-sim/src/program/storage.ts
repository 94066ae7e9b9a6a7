// Gives each register and variable of a kernel, and of the functions that it calls, its place. Only those that are used
// get one.
import type { PtxFunction, Variable } from '@warpweft/ptx-opt';
import { alignmentBytes, invalidPtx, variableBytes } from '@warpweft/ptx-opt/internal';

import { PARAMETER_BASE } from '../memory/global-memory.js';
import type { Space } from '../memory/pointer.js';
import { Layout } from '../memory/segment.js';
import { alignUp } from '../numbers/bits.js';
import { Unimplemented } from './modifiers.js';
import type { ModuleSymbols } from './module-symbols.js';
import type { Parameter, Routine, Slot } from './program.js';
import { RegisterLayout, type Register } from './registers.js';
import { bitsOf } from './types.js';

const SHARED_GAP_BYTES = 128;
/** Cooperative groups keep their barriers here. */
const RESERVED_SHARED_BYTES = 1024;
const LOCAL_GAP_BYTES = 16;
/** Compilers count on dynamic shared memory to suit every swizzle, whatever alignment they declare. */
const DYNAMIC_SHARED_ALIGNMENT = 1024;

export function spaceOf({ space }: Variable): Space {
  if (space === 'shared') return 'shared';
  return space === 'local' || space === 'param' ? 'private' : 'global';
}

export class Storage {
  readonly registers = new RegisterLayout();
  readonly shared = new Layout(SHARED_GAP_BYTES);
  readonly local = new Layout(LOCAL_GAP_BYTES);
  readonly parameters: Parameter[];
  readonly parameterBytes: number;
  /** The function whose registers and variables are being placed; none for the kernel. */
  owner: Pick<Routine, 'storage' | 'hasLocalVariables'> | undefined;
  private readonly symbols: ModuleSymbols;
  private readonly named = new Map<Variable, Map<string, Register>>();
  private readonly addresses = new Map<Variable, bigint>();
  private readonly kernelParameters: ReadonlySet<Variable>;
  private reservedOffset: number | undefined;

  constructor(symbols: ModuleSymbols, entry: PtxFunction) {
    const layout = new Layout(0);
    this.symbols = symbols;
    this.kernelParameters = new Set(entry.parameters);
    this.parameters = entry.parameters.map((variable) => {
      const bytes = variableBytes(variable);
      const offset = layout.place(bytes, alignmentBytes(variable));
      this.addresses.set(variable, BigInt(PARAMETER_BASE + offset));
      return { variable, offset, bytes };
    });
    this.parameterBytes = layout.extentBytes;
  }

  get dynamicSharedOffset(): number {
    return alignUp(this.shared.extentBytes, DYNAMIC_SHARED_ALIGNMENT);
  }

  /** One of the registers that `variable` declares. */
  register(variable: Variable, name: string): Register {
    const registers = this.named.get(variable) ?? new Map<string, Register>();
    let register = registers.get(name);
    if (!register) {
      register = this.registers.allocate(name, bitsOf(variable.type));
      this.named.set(variable, registers.set(name, register));
      this.owner?.storage.push(register);
    }
    return register;
  }

  slot(variable: Variable, name = variable.name): Slot {
    const isPerThread =
      variable.space === 'reg' || (spaceOf(variable) === 'private' && !this.kernelParameters.has(variable));
    if (!isPerThread) throw invalidPtx(variable.line, `a call cannot pass ${name}, which threads share`);
    if (variable.space !== 'reg') return { address: Number(this.addressOf(variable)), bytes: variableBytes(variable) };
    const register = this.register(variable, name);
    register.isEverSet = true;
    return register;
  }

  /** A constant that holds the address, in the variable's own state space, plus `offset`. */
  addressRegister(variable: Variable, offset: bigint): Register {
    if (variable.space !== 'shared' || variable.linkage !== 'extern') {
      return this.registers.constant(this.addressOf(variable) + offset, 64);
    }
    const value = (): bigint => BigInt(this.dynamicSharedOffset) + offset;
    return this.registers.deferredConstant(`dynamic shared memory + ${offset}`, 64, value);
  }

  /** A constant that holds the address of the shared memory that the driver sets aside, which no limit counts. */
  reservedShared(): Register {
    if (this.reservedOffset === undefined) {
      this.reservedOffset = this.shared.place(RESERVED_SHARED_BYTES, 16);
      this.shared.usedBytes -= RESERVED_SHARED_BYTES;
    }
    return this.registers.constant(BigInt(this.reservedOffset), 64);
  }

  private addressOf(variable: Variable): bigint {
    const address = this.addresses.get(variable) ?? this.place(variable);
    this.addresses.set(variable, address);
    return address;
  }

  private place(variable: Variable): bigint {
    const bytes = variableBytes(variable);
    if (spaceOf(variable) === 'global') {
      if (variable.linkage === 'extern' && !this.symbols.isBound(variable))
        throw new Unimplemented(`${variable.name} is defined in another module`);
      return this.symbols.addressOf(variable);
    }
    if (variable.space === 'shared') return BigInt(this.shared.place(bytes, alignmentBytes(variable)));
    const address = this.local.place(bytes, alignmentBytes(variable));
    if (this.owner) {
      this.owner.storage.push({ address, bytes });
      this.owner.hasLocalVariables ||= variable.space === 'local';
    }
    return BigInt(address);
  }
}
