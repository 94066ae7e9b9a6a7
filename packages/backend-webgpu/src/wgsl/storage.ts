// A kernel's buffers, as storage bindings.
//
// Every binding is an array of 32-bit words, whatever it holds. So narrow types need no extension, and operands of
// different types can share a binding, which they must: a dispatch may not bind one GPUBuffer both to read and to write.
import { bytesOf, isSigned, loadedType, statementsIn } from '@warpweft/kernel-ir';
import type { Address, Expression, GlobalMemory, KernelDefinition, Load, Store } from '@warpweft/kernel-ir';

import { printBare, printExpression, printType } from './expressions.js';

export interface StorageBinding {
  readonly name: string;
  readonly writable: boolean;
  /** Positions among the kernel's buffers. */
  readonly buffers: readonly number[];
  /** Words in each element of the array. More than 1 only if every access is of just that size. */
  readonly words: number;
  /** Set where a store covers part of a word, whose other parts may be other threads'. */
  readonly isAtomic: boolean;
}

/** For each buffer, the position of the first writable one in the same GPUBuffer, or else its own. */
export type Aliases = readonly number[];

export function bindingsOf({ buffers, body }: KernelDefinition, aliases: Aliases): StorageBinding[] {
  const positions = buffers.map((_, position) => position);
  const groups = positions
    .filter((position) => aliases[position] === position)
    .sort((first, second) => Number(buffers[first].writable) - Number(buffers[second].writable))
    .map((leader) => positions.filter((position) => aliases[position] === leader));
  const accesses = [...statementsIn(body)].filter(
    (statement) => statement.kind === 'load' || statement.kind === 'store',
  );
  return groups.map((group) => {
    const own = accesses.filter(({ address }) => group.some((position) => buffers[position] === address.memory));
    const [first = 4, ...others] = new Set(own.map(bytesMovedBy));
    return {
      name: group.map((position) => buffers[position].name).join('_and_'),
      writable: group.some((position) => buffers[position].writable),
      buffers: group,
      words: others.length === 0 ? Math.ceil(first / 4) : 1,
      isAtomic: own.some((access) => access.kind === 'store' && bytesMovedBy(access) < 4),
    };
  });
}

function bytesMovedBy(access: Load | Store): number {
  return bytesOf(access.address.memory.element) * (access.kind === 'load' ? access.results : access.values).length;
}

export function printBinding({ name, writable, words, isAtomic }: StorageBinding, position: number): string {
  const element = isAtomic ? 'atomic<u32>' : wordsType(words);
  return `@group(0) @binding(${position}) var<storage, ${writable ? 'read_write' : 'read'}> ${name}: array<${element}>;`;
}

function wordsType(words: number): string {
  return words === 1 ? 'u32' : `vec${words}<u32>`;
}

/** The launch argument that says at which of its binding's elements a buffer starts. */
export function startOf({ name }: Pick<GlobalMemory, 'name'>): string {
  return `${name}_start`;
}

/** Where an access lies in its binding. */
interface Location {
  /** The array element that holds the access's `word`-th word. */
  readonly unit: (word: number) => string;
  /** How many bits into its word an access of less than a word starts. */
  readonly shift: string;
}

/** Where `guard` is false, it is the start of the binding. */
function locate({ memory, index }: Address, { name, words }: StorageBinding, guard?: Expression): Location {
  const bytes = bytesOf(memory.element);
  const element = `(args.${startOf(memory)} + ${printExpression(index)})`;
  const scale = Math.log2((4 * words) / bytes);
  const scaled = scale === 0 ? element : `(${element} ${scale > 0 ? '>>' : '<<'} ${Math.abs(scale)}u)`;
  const first = guard ? `(select(0u, ${scaled.slice(1, -1)}, ${printBare(guard)}))` : scaled;
  return {
    unit: (word) => `${name}[${word === 0 ? first.slice(1, -1) : `${first} + ${word}u`}]`,
    shift: `((${element} & ${4 / bytes - 1}u) * ${8 * bytes}u)`,
  };
}

/**
 * WGSL lets a load out of bounds end its thread. So where its guard is false, a load takes the start of its binding and
 * drops what it finds. In a binding that other threads write, even that would be a race, and it branches.
 */
export function printStorageLoad(load: Load, binding: StorageBinding): string[] {
  const { results, address, guard } = load;
  const { unit, shift } = locate(address, binding, binding.writable ? undefined : guard);
  const bytes = bytesMovedBy(load);
  const count = Math.ceil(bytes / 4);
  const read = (word: number): string => (binding.isAtomic ? `atomicLoad(&${unit(word)})` : unit(word));
  const whole =
    count === binding.words
      ? read(0)
      : `${wordsType(count)}(${Array.from({ length: count }, (_, word) => read(word)).join(', ')})`;
  const aligned = bytes < 4 ? `(${whole} >> ${shift})` : whole;
  const words = `${results[0].name}_words`;
  const word = (position: number): string => (count === 1 ? words : `${words}[${position}]`);

  const bits = 8 * bytesOf(address.memory.element);
  const type = loadedType(address.memory.element);
  const elementAt = (position: number): string => {
    if (bits === 64) return `vec2(${word(2 * position)}, ${word(2 * position + 1)})`;
    const typed =
      type === 'u32'
        ? word(Math.floor((position * bits) / 32))
        : `bitcast<${printType(type)}>(${word(Math.floor((position * bits) / 32))})`;
    return bits === 32 ? typed : `extractBits(${typed}, ${(position * bits) % 32}u, ${bits}u)`;
  };
  const zeros = `${wordsType(count)}()`;
  return [
    ...(guard && binding.writable
      ? [`var ${words} = ${zeros};`, `if ${printBare(guard)} { ${words} = ${aligned}; }`]
      : [`let ${words} = ${guard ? `select(${zeros}, ${aligned}, ${printBare(guard)})` : aligned};`]),
    ...results.map(({ name }, position) => `let ${name} = ${elementAt(position)};`),
  ];
}

export function printStorageStore(store: Store, binding: StorageBinding): string[] {
  const { unit, shift } = locate(store.address, binding);
  const bytes = bytesMovedBy(store);
  const words = packWords(store);
  if (bytes < 4) {
    // Both steps change only this store's own bits, so they commute with any other thread's.
    const mask = `0x${'ff'.repeat(bytes)}u`;
    return [`atomicAnd(&${unit(0)}, ~(${mask} << ${shift}));`, `atomicOr(&${unit(0)}, (${words[0]}) << ${shift});`];
  }
  if (binding.words > 1) return [`${unit(0)} = vec${binding.words}(${words.join(', ')});`];
  return words.map((word, position) =>
    binding.isAtomic ? `atomicStore(&${unit(position)}, ${word});` : `${unit(position)} = ${word};`,
  );
}

function packWords({ values, address }: Store): string[] {
  const { element } = address.memory;
  const bits = 8 * bytesOf(element);
  if (bits === 64) return values.flatMap((value) => ['x', 'y'].map((half) => `${printExpression(value)}.${half}`));
  const needsCast = element === 'f32' || isSigned(loadedType(element));
  const unsigned = values.map((value) => (needsCast ? `bitcast<u32>(${printBare(value)})` : printExpression(value)));
  if (bits === 32) return unsigned;
  const perWord = 32 / bits;
  const fields = unsigned.map(
    (value, position) => `((${value} & ${2 ** bits - 1}u) << ${(position % perWord) * bits}u)`,
  );
  return Array.from({ length: Math.ceil(fields.length / perWord) }, (_, word) =>
    fields.slice(word * perWord, (word + 1) * perWord).join(' | '),
  );
}
