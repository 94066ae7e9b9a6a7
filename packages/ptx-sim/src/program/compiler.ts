// Turns a kernel, and the functions that it can reach, into a DecodedKernel.
import type { Instruction, PtxFunction, Statement } from '@warpweft/ptx-opt';

import { findDefinition } from '../instructions/index.js';
import { lowestBit } from '../numbers/bits.js';
import { Decoder } from './decoder.js';
import { Unimplemented } from './modifiers.js';
import type { ModuleSymbols } from './module-symbols.js';
import { Names } from './names.js';
import {
  sequence,
  type Behavior,
  type DecodedInstruction,
  type DecodedKernel,
  type Routine,
  type Target,
} from './program.js';
import type { Register } from './registers.js';
import { Storage } from './storage.js';

/** The code of one function. Its targets count from its own start until it is laid out. */
interface Body {
  readonly operations: DecodedInstruction[];
  readonly targets: Target[];
}

export class Compiler {
  readonly symbols: ModuleSymbols;
  readonly storage: Storage;
  /** The carry flag of `add.cc` and its kin, as 0 or 1. */
  readonly carry: Register;
  /** In all the `.branchtargets` lists that have been used. */
  tableEntries = 0;
  private readonly entry: PtxFunction;
  private readonly routines = new Map<PtxFunction, Routine>();
  private routinesByIndex: (Routine | undefined)[] | undefined;

  constructor(symbols: ModuleSymbols, entry: PtxFunction) {
    this.symbols = symbols;
    this.entry = entry;
    this.storage = new Storage(symbols, entry);
    this.carry = this.storage.registers.allocate('the carry flag', 32);
  }

  get isInKernel(): boolean {
    return this.storage.owner === undefined;
  }

  compile(): DecodedKernel {
    const { entry, storage } = this;
    const start = { pc: 0 };
    const bodies = [this.compileBody(entry, start)];
    // The map grows as calls are found.
    for (const [definition, routine] of this.routines) {
      storage.owner = routine;
      bodies.push(this.compileBody(definition, routine));
    }
    // Callees come first, so that lanes inside a call count as behind those that skipped it.
    const operations: DecodedInstruction[] = [];
    for (const body of bodies.reverse()) {
      for (const target of body.targets) target.pc += operations.length;
      for (const operation of body.operations) operations.push(operation);
    }
    const { registers, parameters, parameterBytes, shared, dynamicSharedOffset, local } = storage;
    const startPc = start.pc;
    return { entry, operations, startPc, registers, parameters, parameterBytes, shared, dynamicSharedOffset, local };
  }

  /** The routine of a device function that has a body, which is compiled in due course. */
  routineOf(definition: PtxFunction): Routine {
    const known = this.routines.get(definition);
    if (known) return known;
    const { storage } = this;
    const caller = storage.owner;
    storage.owner = { storage: [], hasLocalVariables: false };
    const parameters = definition.parameters.map((variable) => storage.slot(variable));
    const results = definition.results.map((variable) => storage.slot(variable));
    const routine = { ...storage.owner, name: definition.name, pc: 0, parameters, results };
    storage.owner = caller;
    this.routines.set(definition, routine);
    return routine;
  }

  /** What a function pointer may lead to, by the function's index in the module. */
  allRoutines(): readonly (Routine | undefined)[] {
    return (this.routinesByIndex ??= this.symbols.functions.map((each) =>
      each.kind === 'func' && each.body ? this.routineOf(each) : undefined,
    ));
  }

  private compileBody({ parameters, results, body = [], line }: PtxFunction, start: Target): Body {
    const compiled: Body = { operations: [], targets: [start] };
    const finalReturn: Instruction = { kind: 'instruction', op: 'ret', modifiers: [], operands: [], line };
    this.compileBlock([...parameters, ...results, ...body, finalReturn], this.symbols.scope, compiled);
    return compiled;
  }

  private compileBlock(statements: readonly Statement[], outer: Names | Names['variables'], body: Body): void {
    const names = new Names(outer, statements);
    for (const statement of statements) {
      if (statement.kind === 'variable') names.variables.declare(statement);
      else if (statement.kind === 'block') this.compileBlock(statement.body, names, body);
      else if (statement.kind === 'instruction') body.operations.push(this.compileInstruction(statement, names));
      else if (statement.kind === 'label') {
        const target = names.labels.get(statement.name);
        if (target) target.pc = body.operations.length;
      }
    }
    for (const target of names.labels.values()) body.targets.push(target);
  }

  private compileInstruction(instruction: Instruction, names: Names): DecodedInstruction {
    const decoder = new Decoder(this, names, instruction);
    const { execute, onUnset = 'faults', members } = decode(decoder);
    const { guard, line = 0 } = instruction;
    return {
      instruction,
      line,
      guard: guard && decoder.register(guard, 'pred'),
      guardFlip: guard?.negation ? -1 : 0,
      reads: decoder.reads,
      writes: decoder.writes,
      execute: sequence(...decoder.preludes, execute),
      onUnset,
      members,
    };
  }
}

function decode(decoder: Decoder): Behavior {
  try {
    const behavior = findDefinition(decoder.instruction)(decoder);
    decoder.modifiers.checkAllTaken();
    return behavior;
  } catch (error) {
    if (!(error instanceof Unimplemented)) throw error;
    return {
      onUnset: 'ignores',
      execute: (warp, lanes) => {
        throw warp.fault(lowestBit(lanes), 'unimplemented', `${decoder.mnemonic}: ${error.message}`);
      },
    };
  }
}
