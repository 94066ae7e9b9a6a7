// A kernel as a PTX module. Its parameters are the buffers' addresses and then the kernel's own, both in order.
import { WarpweftError } from '@warpweft/dtype';
import { Value, type Branch, type KernelDefinition, type Loop, type Native, type Statement } from '@warpweft/kernel-ir';

import { Assembly } from './assembly.js';
import { Expressions, parameterName, suffixOf } from './expressions.js';
import { printNative, type LaunchBound, type Writers } from './instructions.js';
import { MemoryAccesses, SHARED_SYMBOL } from './memory.js';

export type Architecture = 'sm_75' | 'sm_80' | 'sm_90a';

/** As early as the instructions allow, since a driver refuses a later version than its own. */
const PTX_VERSIONS: Readonly<Record<Architecture, string>> = { sm_75: '7.0', sm_80: '7.0', sm_90a: '8.0' };

export function entryOf({ name }: KernelDefinition): string {
  return `warpweft_${name}`;
}

export function printPtx(definition: KernelDefinition, architecture: Architecture): string {
  const { buffers, parameters, shared, threads, body } = definition;
  const bound = body.find(isLaunchBound);
  const assembly = new Assembly();
  const expressions = new Expressions(assembly);
  const memory = new MemoryAccesses(assembly, expressions, definition);
  for (const statement of body) if (statement !== bound) printStatement({ assembly, expressions, memory }, statement);
  assembly.emit('ret');

  const alignment = Math.max(...shared.map(({ alignmentBytes }) => alignmentBytes));
  const declared = [...buffers.map(({ name }) => ({ name, type: 'u64' as const })), ...parameters];
  return [
    `.version ${PTX_VERSIONS[architecture]}`,
    `.target ${architecture}`,
    '.address_size 64',
    ...(shared.length > 0 ? [`.extern .shared .align ${alignment} .b8 ${SHARED_SYMBOL}[];`] : []),
    `.visible .entry ${entryOf(definition)}(`,
    declared.map(({ name, type }) => `  .param .${suffixOf(type)} ${parameterName(name)}`).join(',\n'),
    `) .reqntid ${threads}, 1, 1`,
    ...(bound ? [`.minnctapersm ${bound.instruction.blocks}`] : []),
    '{',
    ...assembly.lines,
    '}\n',
  ].join('\n');
}

function isLaunchBound(statement: Statement): statement is Native & { instruction: LaunchBound } {
  return statement.kind === 'native' && statement.instruction.name === 'minnctapersm';
}

function printBody(writers: Writers, body: readonly Statement[]): void {
  for (const statement of body) printStatement(writers, statement);
}

function printStatement(writers: Writers, statement: Statement): void {
  const { assembly, expressions, memory } = writers;
  switch (statement.kind) {
    case 'declare':
      return expressions.declare(statement.local, statement.value);
    case 'assign':
      return expressions.assign(statement.local, statement.value);
    case 'load':
      return memory.load(statement);
    case 'store':
      return memory.store(statement);
    case 'loop':
      return printLoop(writers, statement);
    case 'branch':
      return printBranch(writers, statement);
    case 'barrier':
      return assembly.emit('bar.sync', ['0']);
    case 'return':
      return assembly.emit('ret');
    case 'shuffle': {
      const { result, value, mask } = statement;
      const operands = [assembly.register(result.type, result.name), expressions.register(value)];
      expressions.bind(result, operands[0]);
      return assembly.emit('shfl.sync.bfly.b32', [...operands, String(mask), '31', '0xffffffff']);
    }
    case 'native':
      return printNative(writers, statement);
    case 'declareFragment':
      throw new WarpweftError('INVALID_ARGUMENT', `cuda: PTX has no type ${statement.fragment.typeName}`);
  }
}

/** Tests before the first pass, and then at the bottom, so that a pass takes one branch. */
function printLoop(writers: Writers, { counter, start, end, step, body }: Loop): void {
  const { assembly, expressions } = writers;
  const [top, done] = [assembly.newLabel(counter.name), assembly.newLabel('done')];
  const count = new Value(counter);
  const goesOn = count.lt(new Value(end)).node;
  expressions.declare({ ...counter, mutable: true }, start);
  assembly.emit('bra', [done], `!${expressions.register(goesOn)}`);
  assembly.place(top);
  assembly.nested(() => {
    printBody(writers, body);
    expressions.assign(counter, count.add(new Value(step)).node);
    assembly.emit('bra', [top], expressions.register(goesOn));
  });
  assembly.place(done);
}

function printBranch(writers: Writers, { condition, body, otherwise }: Branch): void {
  const { assembly, expressions } = writers;
  const skipped = assembly.newLabel('otherwise');
  assembly.emit('bra', [skipped], `!${expressions.register(condition)}`);
  assembly.nested(() => printBody(writers, body));
  if (otherwise.length === 0) return assembly.place(skipped);
  const done = assembly.newLabel('done');
  assembly.emit('bra', [done]);
  assembly.place(skipped);
  assembly.nested(() => printBody(writers, otherwise));
  assembly.place(done);
}
