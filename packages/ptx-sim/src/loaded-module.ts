// A module in a global memory: parsed once, each kernel compiled on first use, and launched any number of times.
import { show, viewBytes } from '@warpweft/dtype/internal';
import { parse, type Module, type PtxFunction } from '@warpweft/ptx-opt';
import { invalidPtx, variableBytes } from '@warpweft/ptx-opt/internal';

import { checkKeys, invalidArgument, kernelOptionNames, resolveOptions, type KernelOptions } from './launch-options.js';
import { Grid, type LaunchStatistics } from './machine/grid.js';
import type { GlobalMemory } from './memory/global-memory.js';
import { packParameters } from './parameters.js';
import { Compiler } from './program/compiler.js';
import { ModuleSymbols } from './program/module-symbols.js';
import type { DecodedKernel } from './program/program.js';

/** What a driver needs to know to enforce one architecture's limits, and to split a block of parameters. */
export interface KernelInfo {
  readonly staticSharedBytes: number;
  readonly parameters: readonly { readonly offset: number; readonly bytes: number }[];
}

export class LoadedModule {
  readonly syntax: Module;
  private readonly memory: GlobalMemory;
  private readonly symbols: ModuleSymbols;
  private readonly programs = new Map<PtxFunction, DecodedKernel>();

  /** Each of `variables` becomes the memory of the `.global` or `.const` variable of its name. */
  constructor(ptx: string, memory: GlobalMemory, variables: Readonly<Record<string, ArrayBufferView>> = {}) {
    this.syntax = parse(ptx);
    if (this.syntax.addressSize === 32) throw invalidPtx(undefined, 'the simulator needs .address_size 64');
    this.memory = memory;
    this.symbols = new ModuleSymbols(this.syntax, memory);
    if (typeof variables !== 'object' || variables === null)
      throw invalidArgument(`variables must be an object, not ${show(variables)}`);
    for (const [name, storage] of Object.entries(variables)) this.bindVariable(name, storage);
  }

  info(entry?: string): KernelInfo {
    const { shared, parameters } = this.programOf(entry);
    return { staticSharedBytes: shared.usedBytes, parameters };
  }

  /** As the function `launch`. An address in this module's memory is passed as a bigint. */
  launch(options: KernelOptions): LaunchStatistics {
    checkKeys('options', options, kernelOptionNames);
    const program = this.programOf(options.entry);
    const resolved = resolveOptions(program, options);
    const addresses = new Map<ArrayBufferView, bigint>();
    try {
      const parameters = packParameters(program, options.args ?? [], (array, name) => {
        const address = addresses.get(array) ?? this.memory.map(viewBytes(`launch: ${name}`, array), name);
        addresses.set(array, address);
        return address;
      });
      return new Grid(program, this.memory, parameters, resolved).run();
    } finally {
      for (const address of addresses.values()) this.memory.unmap(address);
    }
  }

  /** As `launch`, with the arguments already laid out as `info` says. */
  launchPacked(options: Omit<KernelOptions, 'args'>, packed: Uint8Array): LaunchStatistics {
    const program = this.programOf(options.entry);
    const resolved = resolveOptions(program, options);
    const parameters = new Uint8Array(program.parameterBytes);
    parameters.set(packed.subarray(0, parameters.length));
    return new Grid(program, this.memory, parameters.buffer, resolved).run();
  }

  private programOf(name: string | undefined): DecodedKernel {
    const { kernels } = this.symbols;
    const entry = name === undefined && kernels.length === 1 ? kernels[0] : this.symbols.findFunction(name ?? '');
    if (entry?.kind !== 'entry' || !entry.body) {
      const known = kernels.length > 0 ? `its kernels are ${show(kernels.map((each) => each.name))}` : 'it has none';
      throw invalidArgument(`entry is ${show(name)}, which names no kernel of the module; ${known}`);
    }
    const program = this.programs.get(entry) ?? new Compiler(this.symbols, entry).compile();
    this.programs.set(entry, program);
    return program;
  }

  private bindVariable(name: string, storage: unknown): void {
    const variable = this.symbols.scope.find(name);
    if (variable?.space !== 'global' && variable?.space !== 'const') {
      throw invalidArgument(`the module has no .global or .const variable ${show(name)}`);
    }
    const bytes = variableBytes(variable);
    const view = ArrayBuffer.isView(storage) ? viewBytes(`launch: variables.${name}`, storage) : undefined;
    if (!view || (bytes > 0 && view.length !== bytes)) {
      throw invalidArgument(`variables.${name} is ${show(storage)}, and must be a typed array of ${bytes} bytes`);
    }
    this.symbols.bind(variable, view);
  }
}
