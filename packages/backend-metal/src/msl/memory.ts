// Loads and stores. Device memory moves by vectors of up to 4 elements. Threadgroup memory moves by single elements,
// which the compiler is free to join, so that no pointer to it is ever spelt out: metal-sim could not follow one.
import { range } from '@warpweft/gpu';
import { loadedType, type Address, type Expression, type Load, type Store } from '@warpweft/kernel-ir';

import { printExpression, printOperand, printType } from './expressions.js';

const MAX_VECTOR_LENGTH = 4;

/** The part of an access that one instruction moves. */
interface Piece {
  /** Its first element's position in the access. */
  readonly first: number;
  readonly length: number;
  readonly type: string;
  /** The memory itself, to read or to assign to. */
  readonly place: string;
}

function piecesOf({ memory, index }: Address, count: number): Piece[] {
  const length = memory.space === 'global' ? Math.min(count, MAX_VECTOR_LENGTH) : 1;
  const type = `${printType(memory.element)}${length > 1 ? length : ''}`;
  const pointer = `${memory.space === 'global' && memory.writable ? '' : 'const '}device ${type}*`;
  return range(count, length).map((first) => {
    const element = `${memory.name}[${first > 0 ? `${printOperand(index)} + ${first}u` : printExpression(index)}]`;
    return { first, length, type, place: length > 1 ? `*reinterpret_cast<${pointer}>(&${element})` : element };
  });
}

export function printLoad({ results, address, guard }: Load): string[] {
  const resultType = printType(loadedType(address.memory.element));
  return piecesOf(address, results.length).flatMap(({ first, length, type, place }) => {
    const { name } = results[first];
    const value = guard ? `${printOperand(guard)} ? ${place} : ${type}(0)` : place;
    if (length === 1) return `const ${resultType} ${name} = ${value};`;
    const elements = range(length).map((next) => `${results[first + next].name} = ${name}_vector[${next}]`);
    return [`const ${type} ${name}_vector = ${value};`, `const ${resultType} ${elements.join(', ')};`];
  });
}

/** Without its guard. */
export function printStore({ values, address }: Store): string[] {
  const { element } = address.memory;
  const narrowed = (value: Expression): string =>
    value.type === element ? printExpression(value) : `${printType(element)}(${printExpression(value)})`;
  return piecesOf(address, values.length).map(({ first, length, type, place }) => {
    const elements = values.slice(first, first + length).map(narrowed);
    return `${place} = ${length > 1 ? `${type}(${elements.join(', ')})` : elements[0]};`;
  });
}
