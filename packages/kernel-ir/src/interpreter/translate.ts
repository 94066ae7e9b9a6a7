// A kernel, as the source of a JavaScript generator that runs one thread and yields wherever threads meet.
// Integers of 64 bits are bigints, and booleans are 0 and 1.
import { C_OPERATORS } from '../c-syntax.js';
import type { Address, Binary, Expression, KernelDefinition, Statement, Unary, ValueType } from '../nodes.js';
import { isFloat, isSigned, isWide } from '../types.js';
import { illFormed } from '../value.js';

/** The body of a function of `arithmetic`, `memories` and `args`, which returns the generator function. */
export function translate({ buffers, shared, body }: KernelDefinition): string {
  const names = [...buffers, ...shared].map(({ name }) => `$${name}`);
  return `const [${names.join(', ')}] = memories;
    return function* (thread, [blockX, blockY, blockZ], [gridX, gridY]) { let at; ${block(body)} };`;
}

function block(body: readonly Statement[]): string {
  return `{\n${body.map(statementOf).join('\n')}\n}`;
}

function statementOf(statement: Statement): string {
  switch (statement.kind) {
    case 'declare':
      return `let ${statement.local.name} = ${valueOf(statement.value)};`;
    case 'assign':
      return `${statement.local.name} = ${valueOf(statement.value)};`;
    case 'load': {
      const { results, address, guard } = statement;
      const zeros = results.map(({ name, type }) => `${name} = ${valueOf({ kind: 'constant', type, value: 0 })}`);
      const loads = results.map(({ name }, next) => `${name} = $${address.memory.name}.elements[at + ${next}];`);
      return `let ${zeros.join(', ')}; ${access(address, guard, loads, false)}`;
    }
    case 'store': {
      const { values, address, guard } = statement;
      const stores = values.map((value, next) => `$${address.memory.name}.elements[at + ${next}] = ${valueOf(value)};`);
      return access(address, guard, stores, true);
    }
    case 'loop': {
      const { counter, start, end, step, body } = statement;
      const next = wrapped(counter.type, `${counter.name} + ${valueOf(step)}`);
      return `for (let ${counter.name} = ${valueOf(start)}; ${counter.name} < ${valueOf(end)}; ${counter.name} = ${next}) ${block(body)}`;
    }
    case 'branch':
      return `if (${valueOf(statement.condition)}) ${block(statement.body)} else ${block(statement.otherwise)}`;
    case 'barrier':
      return 'yield;';
    case 'shuffle':
      return `let ${statement.result.name} = yield { value: ${valueOf(statement.value)}, mask: ${statement.mask} };`;
    case 'return':
      return 'return;';
    case 'declareFragment':
    case 'native':
      throw illFormed("the interpreter cannot run a target's own instructions");
  }
}

function access(
  { memory, index }: Address,
  guard: Expression | undefined,
  moves: readonly string[],
  writes: boolean,
): string {
  const check = `at = $${memory.name}.check(Number(${valueOf(index)}), ${moves.length}, ${writes});`;
  return `if (${guard ? valueOf(guard) : 1}) { ${check} ${moves.join(' ')} }`;
}

function isBigInt(type: ValueType): boolean {
  return isWide(type) && !isFloat(type);
}

function wrapped(type: ValueType, text: string): string {
  if (isFloat(type)) return type === 'f32' ? `Math.fround(${text})` : `(${text})`;
  if (isWide(type)) return `BigInt.as${isSigned(type) ? 'Int' : 'Uint'}N(64, ${text})`;
  return `((${text}) ${type === 'u32' ? '>>>' : '|'} 0)`;
}

function valueOf(expression: Expression): string {
  switch (expression.kind) {
    case 'constant':
      return `(${expression.value}${isBigInt(expression.type) ? 'n' : ''})`;
    case 'parameter':
      return `args.${expression.name}`;
    case 'local':
    case 'builtin':
      return expression.name;
    case 'unary':
      return unaryOf(expression);
    case 'binary':
      return binaryOf(expression);
    case 'fma':
      return wrapped(
        expression.type,
        `${valueOf(expression.left)} * ${valueOf(expression.right)} + ${valueOf(expression.addend)}`,
      );
    case 'select':
      return `(${valueOf(expression.condition)} ? ${valueOf(expression.ifTrue)} : ${valueOf(expression.ifFalse)})`;
  }
}

function unaryOf({ op, type, operand }: Unary): string {
  const value = valueOf(operand);
  switch (op) {
    case 'neg':
      return `(-${value})`;
    case 'abs':
      return `Math.abs(${value})`;
    case 'not':
      return `(1 - ${value})`;
    case 'exp2':
      return `Math.fround(2 ** ${value})`;
    case 'reciprocal':
      return `Math.fround(1 / ${value})`;
    case 'sqrt':
      return wrapped(type, `Math.sqrt(${value})`);
    case 'fromHalf':
    case 'toHalf':
      return `arithmetic.${op}(${value})`;
    case 'reinterpret':
      return `arithmetic.reinterpret(${value}, '${operand.type}', '${type}')`;
    case 'convert':
      return conversionOf(value, operand.type, type);
  }
}

function conversionOf(value: string, from: ValueType, to: ValueType): string {
  if (isFloat(to))
    return to === 'f32' && isBigInt(from) ? `arithmetic.wideToSingle(${value})` : wrapped(to, `Number(${value})`);
  if (isFloat(from)) return `arithmetic.saturate(${value}, '${to}')`;
  return wrapped(to, isWide(to) ? `BigInt(${value})` : isWide(from) ? `Number(${value} & 0xffffffffn)` : value);
}

function binaryOf({ op, type, left, right }: Binary): string {
  const [a, b] = [valueOf(left), valueOf(right)];
  switch (op) {
    case 'min':
    case 'max':
      return `${isFloat(type) ? 'Math' : 'arithmetic'}.${op}(${a}, ${b})`;
    case 'lt':
    case 'le':
    case 'eq':
    case 'ne':
      return `(+(${a} ${C_OPERATORS[op]} ${b}))`;
    case 'shl':
    case 'shr': {
      const operator = op === 'shl' ? '<<' : type === 'u32' ? '>>>' : '>>';
      return wrapped(type, `${a} ${operator} ${isWide(type) ? `BigInt(${b})` : b}`);
    }
    default:
      return wrapped(
        type,
        op === 'mul' && !isFloat(type) && !isWide(type) ? `Math.imul(${a}, ${b})` : `${a} ${C_OPERATORS[op]} ${b}`,
      );
  }
}
