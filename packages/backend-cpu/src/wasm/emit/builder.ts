// Writes the statements of a kernel. A TypeScript `for` or `if` acts while it is emitted, and these methods when it runs.
import {
  END,
  F64,
  I32,
  unsigned,
  V128,
  type Code,
  type FunctionDefinition,
  type HostFunction,
  type Type,
} from './binary.js';
import { codeOf, i32, load, v128, VECTOR_BYTES, ZEROS, type Argument, type Value } from './instructions.js';

export interface Variable extends Value {
  readonly index: number;
}

const OPCODE = {
  block: 0x02,
  loop: 0x03,
  if: 0x04,
  else: 0x05,
  branch: 0x0c,
  branchIf: 0x0d,
  call: 0x10,
  get: 0x20,
  set: 0x21,
};
const NO_RESULT = 0x40;

function variable(type: Type, index: number): Variable {
  return { type, index, code: [OPCODE.get, unsigned(index)] };
}

function assignment({ index }: Variable, value: Argument): Code {
  return [codeOf(value), OPCODE.set, unsigned(index)];
}

export function range(length: number): number[] {
  return Array.from({ length }, (_, index) => index);
}

export class Builder {
  readonly #parameters: Type[] = [];
  readonly #locals: Type[] = [];
  readonly #hosts: HostFunction[] = [];
  readonly #body: Code[] = [];

  /** Declares the next parameters, before any other variable. */
  parameters(count: number, type: Type = I32): Variable[] {
    return range(count).map(() => variable(type, this.#parameters.push(type) - 1));
  }

  /** A new variable. */
  let(value: Argument): Variable {
    const made = this.#declare(typeof value === 'number' ? I32 : value.type);
    this.set(made, value);
    return made;
  }

  set(target: Variable, value: Argument): void {
    this.do(assignment(target, value));
  }

  advance(counter: Variable, step: Argument): void {
    this.set(counter, i32.add(counter, step));
  }

  do(statement: Code): void {
    this.#body.push(statement);
  }

  when(condition: Value, then: () => void, otherwise?: () => void): void {
    this.do([condition.code, OPCODE.if, NO_RESULT]);
    then();
    if (otherwise) this.do(OPCODE.else);
    otherwise?.();
    this.do(END);
  }

  while(condition: Value, body: () => void): void {
    this.when(condition, () => {
      this.do([OPCODE.loop, NO_RESULT]);
      body();
      this.do([condition.code, OPCODE.branchIf, 0, END]);
    });
  }

  /** Takes `step` from `remaining` after each run of `body`, for as long as that much is left. */
  take(remaining: Variable, step: number, body: () => void): void {
    this.while(i32.ge(remaining, step), () => {
      body();
      this.advance(remaining, -step);
    });
  }

  /** Runs `body` for 0, `step` and so on, below `end`. */
  count(end: number, step: number, body: (index: Value) => void): void {
    if (end === step) return body(i32.constant(0));
    const index = this.let(0);
    this.while(i32.ne(index, end), () => {
      body(index);
      this.advance(index, step);
    });
  }

  /**
   * Takes `count` steps, in rounds of up to `length`, with `nextRound` after each whole one.
   *
   * The exit after every step also keeps the steps apart. Given one long block, V8 before version 13 schedules all its
   * loads first, and spills.
   */
  unrolled(count: Value, length: number, step: (place: number) => void, nextRound: () => void): void {
    const remaining = this.let(count);
    this.do([OPCODE.block, NO_RESULT, OPCODE.loop, NO_RESULT]);
    for (const place of range(length)) {
      this.do([i32.eq(remaining, place).code, OPCODE.branchIf, 1]);
      step(place);
    }
    nextRound();
    this.advance(remaining, -length);
    this.do([OPCODE.branch, 0, END, END]);
  }

  /** Keeps the parts of `body` apart, as `unrolled` does, by exits that are never taken. A fence lies in no inner block. */
  fenced(body: (fence: () => void) => void): void {
    const zero = this.let(i32.load(i32.constant(ZEROS)));
    let fences = 0;
    this.do([OPCODE.block, NO_RESULT]);
    body(() => this.do([i32.eq(zero, ++fences).code, OPCODE.branchIf, 0]));
    this.do(END);
  }

  call(host: HostFunction, ...operands: Value[]): Value {
    if (!this.#hosts.includes(host)) this.#hosts.push(host);
    return { type: F64, code: [operands.map(({ code }) => code), OPCODE.call, this.#hosts.indexOf(host)] };
  }

  finish(result?: Value): FunctionDefinition {
    const body = this.#withConstantsFirst([this.#body, result?.code ?? []]);
    return {
      parameters: this.#parameters,
      results: result ? [result.type] : [],
      locals: this.#locals,
      body,
      hosts: this.#hosts,
    };
  }

  #declare(type: Type): Variable {
    return variable(type, this.#parameters.length + this.#locals.push(type) - 1);
  }

  /**
   * V8 builds a constant vector anew at every use, in three instructions. So each becomes a variable, whose value the
   * compiler cannot see through because it involves a load.
   */
  #withConstantsFirst(body: Code): Code {
    const prologue: Code[] = [];
    const held = new Map<string, Code>();
    const replace = (code: Code): Code => {
      if (!(code instanceof Uint8Array)) return typeof code === 'number' ? code : code.map(replace);
      if (code.subarray(-VECTOR_BYTES).every((byte) => byte === 0)) return code;
      if (!held.has(code.join())) {
        const constant = this.#declare(V128);
        prologue.push(assignment(constant, v128.or({ type: V128, code }, load(VECTOR_BYTES, i32.constant(ZEROS)))));
        held.set(code.join(), constant.code);
      }
      return held.get(code.join()) as Code;
    };
    return [prologue, replace(body)];
  }
}
