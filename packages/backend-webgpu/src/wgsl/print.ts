// A kernel, as a WGSL module.
//
// Group 0 holds the storage bindings. Group 1 holds the launch's arguments: first where each buffer starts in its
// binding, in a header, and then the kernel's own, as the kernel language packed them.
import {
  indent,
  spellBlock,
  statementsIn,
  type KernelDefinition,
  type Memory,
  type Statement,
  type StatementSyntax,
} from '@warpweft/kernel-ir';

import { printBare, printExpression, printType } from './expressions.js';
import { libraryFor } from './library.js';
import { printInstruction } from './instructions.js';
import {
  bindingsOf,
  printBinding,
  printStorageLoad,
  printStorageStore,
  startOf,
  type Aliases,
  type StorageBinding,
} from './storage.js';
import { printWorkgroupArray, printWorkgroupLoad, printWorkgroupStore, vectorWidthsOf } from './workgroup.js';

/** A word for the start of each buffer, with the buffers counted up to a multiple of 8. */
export function headerBytesOf({ buffers }: KernelDefinition): number {
  return 32 * Math.ceil(buffers.length / 8);
}

export interface Shader {
  readonly source: string;
  readonly bindings: readonly StorageBinding[];
}

/** How each memory is declared. */
interface Memories {
  readonly bindings: ReadonlyMap<Memory, StorageBinding>;
  readonly widths: ReadonlyMap<Memory, number>;
}

export function printShader(
  kernel: KernelDefinition,
  aliases: Aliases = [...kernel.buffers.keys()],
  unpacksHalves = false,
): Shader {
  const bindings = bindingsOf(kernel, aliases);
  const memories: Memories = {
    bindings: new Map(
      bindings.flatMap((binding) => binding.buffers.map((position) => [kernel.buffers[position], binding])),
    ),
    widths: vectorWidthsOf(kernel),
  };
  const kinds = new Set(Array.from(statementsIn(kernel.body), ({ kind }) => kind));
  const entry = printEntry(kernel, memories, kinds.has('declareFragment'));
  const sections = [
    [`// ${kernel.name}`],
    extensionsOf(kernel, kinds).map((extension) => `enable ${extension};`),
    printArguments(kernel),
    [...bindings.map(printBinding), '@group(1) @binding(0) var<uniform> args: Arguments;'],
    kernel.shared.map((memory) => printWorkgroupArray(memory, memories.widths.get(memory) ?? 1)),
    ...libraryFor(entry, unpacksHalves).map((definition) => [definition]),
    [entry],
  ];
  const source = sections
    .filter((lines) => lines.length > 0)
    .map((lines) => `${lines.join('\n')}\n`)
    .join('\n');
  return { source, bindings };
}

function extensionsOf({ shared }: KernelDefinition, kinds: ReadonlySet<Statement['kind']>): string[] {
  return [
    ...(shared.some(({ element }) => element === 'f16') ? ['f16'] : []),
    ...(kinds.has('shuffle') || kinds.has('declareFragment') ? ['subgroups'] : []),
    ...(kinds.has('declareFragment') ? ['chromium_experimental_subgroup_matrix'] : []),
  ];
}

function printArguments(kernel: KernelDefinition): string[] {
  const { buffers, parameters } = kernel;
  const restOfHeader = `@size(${headerBytesOf(kernel) - 4 * (buffers.length - 1)}) `;
  const starts = buffers.map(
    (memory, position) => `${position === buffers.length - 1 ? restOfHeader : ''}${startOf(memory)}: u32,`,
  );
  return [
    'struct Arguments {',
    ...indent([...starts, ...parameters.map(({ name, type }) => `${name}: ${printType(type)},`)]),
    '}',
  ];
}

function printEntry({ threads, body }: KernelDefinition, memories: Memories, usesMatrices: boolean): string {
  const builtins = [
    '@builtin(local_invocation_index) thread: u32,',
    '@builtin(workgroup_id) block: vec3<u32>,',
    '@builtin(num_workgroups) grid: vec3<u32>,',
    ...(usesMatrices ? ['@builtin(subgroup_id) subgroup: u32,'] : []),
  ];
  return [
    `@compute @workgroup_size(${threads})`,
    'fn main(',
    ...indent(builtins),
    ') {',
    ...spellBlock(syntaxOver(memories), body),
    '}',
  ].join('\n');
}

function syntaxOver({ bindings, widths }: Memories): StatementSyntax {
  const widthOf = (memory: Memory): number => widths.get(memory) ?? 1;
  return {
    barrier: 'workgroupBarrier();',
    expression: printBare,
    operand: printExpression,
    condition: printBare,
    declaration: ({ mutable, name }) => `${mutable ? 'var' : 'let'} ${name}`,
    shuffle: ({ value, mask }) => `subgroupShuffleXor(${printExpression(value)}, ${mask}u)`,
    load: (load) => {
      const binding = bindings.get(load.address.memory);
      return binding ? printStorageLoad(load, binding) : printWorkgroupLoad(load, widthOf(load.address.memory));
    },
    store: (store) => {
      const binding = bindings.get(store.address.memory);
      return binding ? printStorageStore(store, binding) : printWorkgroupStore(store, widthOf(store.address.memory));
    },
    fragment: ({ name, typeName }) => `var ${name}: ${typeName};`,
    native: printInstruction,
  };
}
