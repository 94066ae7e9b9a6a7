// Addresses, loads and stores. All shared arrays are parts of the block's dynamic shared memory, which unlike the static
// kind may pass 48 KiB. Narrow elements move in whole words wherever they fill one.
import { bytesOf, constant, isSigned, loadedType, sharedLayoutOf, Value } from '@warpweft/kernel-ir';
import type { Address, ElementType, Expression, KernelDefinition, Load, NumberType, Store } from '@warpweft/kernel-ir';

import { bitsOf, vectorOf, type Assembly } from './assembly.js';
import { splitConstant } from './constant-part.js';
import { computation, parameterName, type Expressions } from './expressions.js';

export const SHARED_SYMBOL = 'shared_memory';

const WORD_BYTES = 4;
/** An offset in an address has 24 bits and a sign. */
const MAX_OFFSET_BYTES = 2 ** 23;

/** How a run of elements moves: as `count` registers of `type`. */
interface Shape {
  readonly suffix: string;
  readonly type: NumberType;
  readonly count: number;
}

function shapeOf(element: ElementType, elements: number): Shape {
  const bytes = bytesOf(element) * elements;
  const isPacked = elements > 1 && bytesOf(element) < WORD_BYTES;
  const type = isPacked ? 'u32' : loadedType(element);
  if (bytes < WORD_BYTES) return { suffix: `${isSigned(type) ? 's' : 'u'}${8 * bytes}`, type, count: 1 };
  const count = bytes / bytesOf(type);
  return { suffix: `${count > 1 ? `v${count}.` : ''}${bitsOf(type)}`, type, count };
}

function listOf(registers: readonly string[]): string {
  return registers.length > 1 ? vectorOf(registers) : registers[0];
}

export class MemoryAccesses {
  readonly #assembly: Assembly;
  readonly #expressions: Expressions;
  readonly #sharedOffsets: ReadonlyMap<string, number>;

  constructor(assembly: Assembly, expressions: Expressions, definition: KernelDefinition) {
    this.#assembly = assembly;
    this.#expressions = expressions;
    this.#sharedOffsets = sharedLayoutOf(definition).byteOffsets;
  }

  /** In its own state space. */
  locate({ memory, index }: Address): { base: string; offsetBytes: number } {
    const assembly = this.#assembly;
    const bytes = bytesOf(memory.element);
    if (memory.space === 'global') {
      // The index stays whole: its terms may wrap around in 32 bits, which they would not in the address.
      const pointer = assembly.compute('u64', computation('ld.param.u64', `[${parameterName(memory.name)}]`));
      const start = assembly.compute('u64', computation('cvta.to.global.u64', pointer));
      const opcode = index.type === 'u32' ? 'mad.wide.u32' : 'mad.lo.u64';
      const base = assembly.compute('u64', computation(opcode, this.#expressions.register(index), bytes, start));
      return { base, offsetBytes: 0 };
    }
    const [rest, known] = splitConstant(new Value(index));
    const [moving, fixed] = known * bytes < MAX_OFFSET_BYTES ? [rest.node, known] : [index, 0];
    const start = assembly.compute('u32', computation('mov.u32', SHARED_SYMBOL));
    const base = assembly.compute('u32', computation('mad.lo.u32', this.#expressions.register(moving), bytes, start));
    return { base, offsetBytes: (this.#sharedOffsets.get(memory.name) ?? 0) + fixed * bytes };
  }

  operand(address: Address): string {
    const { base, offsetBytes } = this.locate(address);
    return offsetBytes === 0 ? `[${base}]` : `[${base}+${offsetBytes}]`;
  }

  load({ results, address, guard }: Load): void {
    const { element, space } = address.memory;
    const { suffix, type, count } = shapeOf(element, results.length);
    const registers = Array.from({ length: count }, () => this.#assembly.register(type));
    const [source, predicate] = [this.operand(address), guard && this.#expressions.register(guard)];
    if (predicate) {
      const zero = this.#expressions.operand(constant(type, 0).node);
      for (const register of registers) this.#assembly.emit(`mov.${bitsOf(type)}`, [register, zero]);
    }
    this.#assembly.emit(`ld.${space}.${suffix}`, [listOf(registers), source], predicate);

    const [perRegister, bits] = [results.length / count, 8 * bytesOf(element)];
    results.forEach((local, position) => {
      const word = registers[Math.floor(position / perRegister)];
      this.#expressions.bind(local, perRegister > 1 ? { word, firstBit: (position % perRegister) * bits, bits } : word);
    });
  }

  store({ values, address, guard }: Store): void {
    const { element, space } = address.memory;
    const { suffix, count } = shapeOf(element, values.length);
    const perRegister = values.length / count;
    const registers = Array.from({ length: count }, (_, position) =>
      this.#pack(values.slice(position * perRegister, (position + 1) * perRegister), 8 * bytesOf(element)),
    );
    const predicate = guard && this.#expressions.register(guard);
    this.#assembly.emit(`st.${space}.${suffix}`, [this.operand(address), listOf(registers)], predicate);
  }

  /** One register with the low `bits` of each value, the first lowest. */
  #pack(values: readonly Expression[], bits: number): string {
    const fields = values.map((value) => this.#expressions.fieldOf(value));
    const word = fields[0]?.word;
    const isAsLoaded = fields.every(
      (field, position) => field && field.word === word && field.bits === bits && field.firstBit === position * bits,
    );
    if (word && isAsLoaded) return word;
    return values
      .map((value) => this.#expressions.register(value))
      .reduce((packed, next, position) =>
        this.#assembly.compute('u32', computation('bfi.b32', next, packed, position * bits, bits)),
      );
  }
}
