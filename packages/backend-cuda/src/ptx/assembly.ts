// The registers and instructions of one kernel, as they are written. An operation is computed once where its result is
// still at hand, so index arithmetic that the kernel repeats appears once in the text.
import type { ValueType } from '@warpweft/kernel-ir';

export type RegisterType = ValueType | 'b16';

/** An instruction without its destination. Operands are spelled as in PTX. */
export interface Computation {
  readonly opcode: string;
  readonly operands: readonly string[];
}

const REGISTERS: Readonly<Record<RegisterType, { readonly declared: string; readonly prefix: string }>> = {
  bool: { declared: 'pred', prefix: '%p' },
  b16: { declared: 'b16', prefix: '%h' },
  i32: { declared: 'b32', prefix: '%r' },
  u32: { declared: 'b32', prefix: '%r' },
  i64: { declared: 'b64', prefix: '%rd' },
  u64: { declared: 'b64', prefix: '%rd' },
  f32: { declared: 'f32', prefix: '%f' },
  f64: { declared: 'f64', prefix: '%fd' },
};

/** The type suffix of an instruction that only moves or masks bits. */
export function bitsOf(type: RegisterType): string {
  return REGISTERS[type].declared;
}

export function vectorOf(operands: readonly string[]): string {
  return `{${operands.join(', ')}}`;
}

export class Assembly {
  readonly #lines: string[] = [];
  readonly #declarations: string[] = [];
  readonly #temporaries = new Map<string, { declared: string; count: number }>();
  /** For each register that is written more than once, a number that changes whenever its value may have. */
  readonly #versions = new Map<string, number>();
  /** The results at hand, by operation: one map for each enclosing loop or branch. */
  readonly #scopes = [new Map<string, string>()];
  #labels = 0;

  get lines(): string[] {
    const temporaries = [...this.#temporaries].map(
      ([prefix, { declared, count }]) => `.${declared} ${prefix}<${count}>`,
    );
    return [...[...temporaries, ...this.#declarations].map((register) => `  .reg ${register};`), ...this.#lines];
  }

  /** A new register, which keeps the value that it is first given. */
  register(type: RegisterType, name?: string): string {
    const { declared, prefix } = REGISTERS[type];
    if (name) {
      this.#declarations.push(`.${declared} %${name}`);
      return `%${name}`;
    }
    const count = this.#temporaries.get(prefix)?.count ?? 0;
    this.#temporaries.set(prefix, { declared, count: count + 1 });
    return `${prefix}${count}`;
  }

  /** A new register that may be written again. Each write has to be reported to `changed`. */
  variable(type: RegisterType, name: string): string {
    const register = this.register(type, name);
    this.#versions.set(register, 0);
    return register;
  }

  isVariable(operand: string): boolean {
    return this.#versions.has(operand);
  }

  changed(variable: string): void {
    this.#versions.set(variable, (this.#versions.get(variable) ?? 0) + 1);
  }

  /** `guard` is a predicate, with `!` before it to run where it is false. */
  emit(opcode: string, operands: readonly string[] = [], guard?: string): void {
    this.#lines.push(`  ${guard ? `@${guard} ` : ''}${[opcode, operands.join(', ')].join(' ').trimEnd()};`);
  }

  /** The register that holds the result of an operation without effects. */
  compute(type: RegisterType, { opcode, operands }: Computation, name?: string): string {
    const key = `${bitsOf(type)} ${opcode} ${operands.map((operand) => `${operand}#${this.#versions.get(operand) ?? ''}`).join()}`;
    const known = this.#scopes.findLast((scope) => scope.has(key))?.get(key);
    if (known) return known;
    const result = this.register(type, name);
    this.emit(opcode, [result, ...operands]);
    this.#scopes[this.#scopes.length - 1].set(key, result);
    return result;
  }

  newLabel(name: string): string {
    return `$${name}_${this.#labels++}`;
  }

  place(label: string): void {
    this.#lines.push(`${label}:`);
  }

  /** Writes code that may run any number of times. Its results, and all that came from variables, are not reused. */
  nested(write: () => void): void {
    for (const variable of this.#versions.keys()) this.changed(variable);
    this.#scopes.push(new Map());
    write();
    this.#scopes.pop();
  }
}
