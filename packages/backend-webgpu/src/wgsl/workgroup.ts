// A kernel's shared memory, as workgroup arrays.
//
// WGSL lets a store to one component of a vector rewrite the others, which would race with other threads. So an array
// is declared with vectors only if every access to it is one whole vector.
import { bytesOf, indent, loadedType, statementsIn } from '@warpweft/kernel-ir';
import type { Address, KernelDefinition, Load, Memory, SharedMemory, Store } from '@warpweft/kernel-ir';

import { printBare, printExpression, printType, unprintable } from './expressions.js';

/** For each array, how many of the kernel's elements make one of its own. */
export function vectorWidthsOf({ shared, body }: KernelDefinition): Map<Memory, number> {
  const widths = new Map<Memory, Set<number>>(shared.map((memory) => [memory, new Set()]));
  for (const statement of statementsIn(body)) {
    if (statement.kind === 'load') widths.get(statement.address.memory)?.add(statement.results.length);
    if (statement.kind === 'store') widths.get(statement.address.memory)?.add(statement.values.length);
    if (statement.kind !== 'native') continue;
    for (const input of statement.inputs) if (input.kind === 'address') widths.get(input.memory)?.add(1);
  }
  return new Map(
    [...widths].map(([memory, [first = 1, ...others]]) => [
      memory,
      others.length === 0 && bytesOf(memory.element) === 4 ? first : 1,
    ]),
  );
}

export function printWorkgroupArray({ name, element, length }: SharedMemory, width: number): string {
  if (bytesOf(element) < 4 && element !== 'f16') throw unprintable(`workgroup array of ${element}`);
  const scalar = element === 'f16' ? 'f16' : printType(loadedType(element));
  return `var<workgroup> ${name}: array<${width > 1 ? `vec${width}<${scalar}>` : scalar}, ${Math.ceil(length / width)}>;`;
}

function elementAt({ memory, index }: Address, width: number, next = 0): string {
  if (width > 1) return `${memory.name}[${printExpression(index)} >> ${Math.log2(width)}u]`;
  return `${memory.name}[${next === 0 ? printBare(index) : `${printExpression(index)} + ${next}u`}]`;
}

/** A guard branches, since the index may then be out of bounds, and any other element may be another thread's. */
export function printWorkgroupLoad({ results, address, guard }: Load, width: number): string[] {
  const vector = `${results[0].name}_vector`;
  const lines = results.map(({ name }, next) => {
    const stored = width > 1 ? `${vector}[${next}]` : elementAt(address, 1, next);
    const value = address.memory.element === 'f16' ? `bitcast<u32>(vec2(${stored}, 0h))` : stored;
    return `${guard ? '' : 'let '}${name} = ${value};`;
  });
  if (width > 1) lines.unshift(`let ${vector} = ${elementAt(address, width)};`);
  if (!guard) return lines;
  const zeros = results.map(({ name, type }) => `var ${name} = ${printType(type)}();`);
  return [...zeros, `if ${printBare(guard)} {`, ...indent(lines), '}'];
}

export function printWorkgroupStore({ values, address }: Store, width: number): string[] {
  if (width > 1) return [`${elementAt(address, width)} = vec${width}(${values.map(printExpression).join(', ')});`];
  return values.map((value, next) => {
    const stored = address.memory.element === 'f16' ? `bitcast<vec2<f16>>(${printBare(value)}).x` : printBare(value);
    return `${elementAt(address, 1, next)} = ${stored};`;
  });
}
