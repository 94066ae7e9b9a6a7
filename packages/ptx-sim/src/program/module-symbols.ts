// What a module declares at its top level: functions, and variables, of which the global and constant ones get their
// memory on first use.
import { WarpweftError } from '@warpweft/dtype';
import { allocateBytes } from '@warpweft/dtype/internal';
import type { Initializer, Module, PtxFunction, Variable } from '@warpweft/ptx-opt';
import { invalidPtx, Scope, typeBytes, variableBytes } from '@warpweft/ptx-opt/internal';

import type { GlobalMemory } from '../memory/global-memory.js';
import { bitsOfLiteral, storeBits } from './literals.js';

/** Function n has the address FUNCTION_BASE + n, where there is no memory. */
export const FUNCTION_BASE = 0x1000;

/** For all of a module's variables together. */
const MAX_VARIABLE_BYTES = 2 ** 32 - 1;

export class ModuleSymbols {
  readonly scope = new Scope();
  /** Each name once: its definition, or else its prototype. */
  readonly functions: PtxFunction[] = [];
  readonly kernels: PtxFunction[];
  private readonly functionIndices = new Map<string, number>();
  private readonly memory: GlobalMemory;
  private readonly addresses = new Map<Variable, bigint>();
  /** Initialisers name other variables, in chains of any length, so each waits its turn here. */
  private readonly uninitialized: [Variable, Initializer, Uint8Array][] = [];
  private allocatedBytes = 0;

  constructor(module: Module, memory: GlobalMemory) {
    this.memory = memory;
    for (const item of module.items) {
      if (item.kind === 'variable') this.scope.declare(item);
      else if (item.kind !== 'directive' && !this.findFunction(item.name)?.body) {
        const index = this.functionIndices.get(item.name) ?? this.functions.length;
        this.functionIndices.set(item.name, index);
        this.functions[index] = item;
      }
    }
    this.kernels = this.functions.filter(({ kind, body }) => kind === 'entry' && body);
  }

  findFunction(name: string): PtxFunction | undefined {
    return this.functions.at(this.functionIndices.get(name) ?? Infinity);
  }

  addressOfFunction(name: string): bigint | undefined {
    const index = this.functionIndices.get(name);
    return index === undefined ? undefined : BigInt(FUNCTION_BASE + index);
  }

  /** For a variable in global or constant memory. */
  addressOf(variable: Variable): bigint {
    const address = this.place(variable);
    for (let next; (next = this.uninitialized.pop());) {
      const [owner, initializer, bytes] = next;
      this.initialize(bytes, owner, initializer, 0);
    }
    return address;
  }

  /** Makes `storage` the memory of a variable that has none yet. */
  bind(variable: Variable, storage: ArrayBufferView): bigint {
    const address = this.memory.map(storage, `the variable ${variable.name}`, {
      isReadOnly: variable.space === 'const',
    });
    this.addresses.set(variable, address);
    return address;
  }

  isBound(variable: Variable): boolean {
    return this.addresses.has(variable);
  }

  private place(variable: Variable): bigint {
    const known = this.addresses.get(variable);
    if (known !== undefined) return known;
    const byteLength = variableBytes(variable);
    if (this.allocatedBytes + byteLength > MAX_VARIABLE_BYTES) {
      const problem = `${variable.name} takes ${byteLength} bytes, and all variables may have ${MAX_VARIABLE_BYTES}`;
      throw new WarpweftError('LIMIT_EXCEEDED', `PTX line ${variable.line}: ${problem}`);
    }
    const bytes = allocateBytes('launch', byteLength);
    this.allocatedBytes += byteLength;
    if (variable.initializer) this.uninitialized.push([variable, variable.initializer, bytes]);
    return this.bind(variable, bytes);
  }

  /** `bytes` is the part of the variable that an initialiser nested `depth` braces deep describes. */
  private initialize(bytes: Uint8Array, variable: Variable, initializer: Initializer, depth: number): void {
    const elementBytes = typeBytes(variable.type);
    if (initializer.kind !== 'array') return storeBits(bytes, 0, elementBytes, this.evaluate(initializer, variable));
    const inner = [...variable.dimensions, variable.vectorLength].slice(depth + 1);
    const rowBytes = inner.reduce<number>((product, size) => product * (size ?? 1), elementBytes);
    initializer.elements.forEach((element, index) => {
      const strideBytes = element.kind === 'array' ? rowBytes : elementBytes;
      this.initialize(bytes.subarray(index * strideBytes), variable, element, depth + 1);
    });
  }

  private evaluate(initializer: Initializer, variable: Variable): bigint {
    switch (initializer.kind) {
      case 'integer':
      case 'float':
        return bitsOfLiteral(initializer, variable.type);
      case 'masked':
        return (
          (this.evaluate(initializer.value, variable) & initializer.mask) / (initializer.mask & -initializer.mask || 1n)
        );
      case 'symbol':
      case 'generic': {
        const target = this.scope.find(initializer.name);
        const address = target ? this.place(target) : this.addressOfFunction(initializer.name);
        if (address === undefined) throw invalidPtx(variable.line, `${initializer.name} is not declared`);
        return address + initializer.offset;
      }
      default:
        throw invalidPtx(variable.line, `the simulator cannot evaluate the initialiser of ${variable.name}`);
    }
  }
}
