// Flattens a function's nested blocks into one list of operations, with every name resolved.
import { hasResult, isSteady, roleOf, type Role } from '../syntax/instruction-set.js';
import { forEachName } from '../syntax/operands.js';
import { Scope } from '../syntax/scope.js';
import type { Directive, Instruction, Module, Operand, PtxFunction, Statement, Variable } from '../syntax/tree.js';
import type { Budget } from './budget.js';

/** One register or variable. Two of the same name in different blocks are different bindings. */
export interface Binding {
  readonly name: string;
  readonly declaration: Variable;
  readonly frame: Frame;
  /** The operations that read and write a register, in program order. */
  readonly readers: ResolvedInstruction[];
  readonly writers: ResolvedInstruction[];
}

export interface ResolvedInstruction {
  /** The position among the function's instructions, which is also how edits refer to it. */
  readonly index: number;
  readonly instruction: Instruction;
  readonly role: Role;
  readonly frame: Frame;
  /** Registers, the guard included. */
  readonly reads: Binding[];
  readonly writes: Binding[];
  /** Variables and parameters that it names. */
  readonly symbols: Binding[];
  /** The indices of the operations that it can jump to; the function's length stands for its end. */
  readonly targets: number[];
  /** Whether old contents of what it writes may survive: it is guarded, unknown, or writes part of a register. */
  readonly writesPartly: boolean;
  /** Whether it reads a special register that changes by itself, such as a clock. */
  readonly readsClock: boolean;
  /** The `.loc` and `.pragma` lines right before it. */
  readonly directives: readonly Directive[];
}

/** What it costs to make an operation, beside a step for each register that it reads. */
const STEPS_PER_OPERATION = 8;
const STEPS_PER_EDGE = 8;

type Draft = { -readonly [Key in keyof ResolvedInstruction]: ResolvedInstruction[Key] };

/** The names of one `{ … }` block. */
export class Frame {
  readonly parent: Frame | undefined;
  /** Each label, with the index of the operation after it. */
  readonly labels = new Map<string, number>();
  /** Each `.branchtargets` list, with its text. */
  readonly targetLists = new Map<string, string>();
  private readonly scope = new Scope();
  private readonly declaredAt = new Map<Variable, number>();
  private readonly bindings = new Map<string, Binding>();

  constructor(parent?: Frame) {
    this.parent = parent;
  }

  declare(variable: Variable, position: number): void {
    this.scope.declare(variable);
    this.declaredAt.set(variable, position);
  }

  resolve(name: string): Binding | undefined {
    let binding = this.bindings.get(name);
    if (binding) return binding;
    const declaration = this.scope.findHere(name);
    if (!declaration) return this.parent?.resolve(name);
    binding = { name, declaration, frame: this, readers: [], writers: [] };
    this.bindings.set(name, binding);
    return binding;
  }

  resolveLabel(name: string): number | undefined {
    return this.labels.get(name) ?? this.parent?.resolveLabel(name);
  }

  /** The labels that a jump through `name` can reach. Lists may abbreviate, as in `L<3>`. */
  resolveTargets(name: string, budget: Budget): number[] {
    const list = this.targetLists.get(name);
    if (list === undefined) return this.parent?.resolveTargets(name, budget) ?? [];
    const labels = list.includes('<') ? this.visibleLabels() : (list.match(/[\w$%]+/g) ?? []);
    budget.spend(list.length + STEPS_PER_EDGE * labels.length);
    return labels.flatMap((label) => this.resolveLabel(label) ?? []);
  }

  /** Whether writing the binding's name at an operation in this block would refer to it. */
  sees(binding: Binding, position: number): boolean {
    const declaredAt = binding.frame.declaredAt.get(binding.declaration) ?? Infinity;
    return declaredAt <= position && this.resolve(binding.name) === binding;
  }

  contains(inner: Frame | undefined): boolean {
    return inner !== undefined && (inner === this || this.contains(inner.parent));
  }

  private visibleLabels(): string[] {
    return [...this.labels.keys(), ...(this.parent?.visibleLabels() ?? [])];
  }
}

export function moduleFrame({ items }: Pick<Module, 'items'>): Frame {
  const frame = new Frame();
  for (const item of items) if (item.kind === 'variable') frame.declare(item, 0);
  return frame;
}

export function flatten(fn: PtxFunction, globals: Frame, budget: Budget): ResolvedInstruction[] {
  const operations: ResolvedInstruction[] = [];
  let directives: Directive[] = [];
  const visit = (body: readonly Statement[], frame: Frame): void => {
    for (const statement of body) {
      if (statement.kind === 'instruction') {
        operations.push(createOperation(statement, operations.length, frame, directives));
        directives = [];
      } else if (statement.kind === 'block') visit(statement.body, new Frame(frame));
      else if (statement.kind === 'variable') frame.declare(statement, operations.length);
      else if (statement.kind === 'label') frame.labels.set(statement.name, operations.length);
      else if (statement.label)
        frame.targetLists.set(statement.label, statement.name === 'branchtargets' ? statement.text : '');
      else directives.push(statement);
    }
  };
  const parameters = new Frame(globals);
  for (const parameter of [...fn.results, ...fn.parameters]) parameters.declare(parameter, 0);
  visit(fn.body ?? [], new Frame(parameters));
  for (const operation of operations) {
    budget.spend(STEPS_PER_OPERATION + operation.reads.length);
    findTargets(operation, operations.length, budget);
  }
  return operations;
}

/** The whole register that an operand of this operation stands for, if it is nothing more than that. */
export function registerOf({ reads, writes }: ResolvedInstruction, operand: Operand | undefined): Binding | undefined {
  const isName = operand?.kind === 'register' ? !operand.component : operand?.kind === 'symbol';
  if (!isName || !operand || !('name' in operand) || operand.offset) return undefined;
  const isNamed = ({ name }: Binding): boolean => name === operand.name;
  return reads.find(isNamed) ?? writes.find(isNamed);
}

function createOperation(
  instruction: Instruction,
  index: number,
  frame: Frame,
  directives: Directive[],
): ResolvedInstruction {
  const role = roleOf(instruction);
  const isUnknown = role === 'unknown';
  const operation: Draft = {
    index,
    instruction,
    role,
    frame,
    reads: [],
    writes: [],
    symbols: [],
    targets: [],
    writesPartly: isUnknown || instruction.guard !== undefined,
    readsClock: false,
    directives,
  };
  const note = (operand: Operand | undefined, isRead: boolean, isWritten: boolean): void =>
    forEachName(operand, (name, part) => {
      const binding = frame.resolve(name);
      if (binding?.declaration.space === 'reg') {
        if (isRead) link(operation, operation.reads, binding, binding.readers);
        if (isWritten) link(operation, operation.writes, binding, binding.writers);
        if (isWritten && part.kind === 'register' && part.component) operation.writesPartly = true;
      } else if (binding) operation.symbols.push(binding);
      else if (name.startsWith('%') && !isSteady(name)) operation.readsClock = true;
    });

  note(instruction.guard, true, false);
  instruction.operands.forEach((operand, position) => {
    const isResult = position === 0 && hasResult(instruction, role);
    // wgmma accumulates into its result.
    note(operand, !isResult || instruction.op === 'wgmma', isResult || isUnknown);
  });
  // Copies, unlike arrays that have grown, have no spare room.
  operation.reads = operation.reads.slice();
  operation.writes = operation.writes.slice();
  return operation;
}

function link(
  operation: ResolvedInstruction,
  registers: Binding[],
  register: Binding,
  operations: ResolvedInstruction[],
): void {
  if (operations.at(-1) === operation) return;
  registers.push(register);
  operations.push(operation);
}

/** An unknown instruction, `brx.idx` among them, may jump to any label that it names. */
function findTargets({ instruction, role, frame, targets }: ResolvedInstruction, end: number, budget: Budget): void {
  if (role !== 'branch' && role !== 'unknown' && role !== 'exit') return;
  for (const operand of instruction.operands) {
    forEachName(operand, (name) => {
      const label = frame.resolveLabel(name);
      for (const target of label === undefined ? frame.resolveTargets(name, budget) : [label]) targets.push(target);
    });
  }
  if (role !== 'unknown' && targets.length === 0) targets.push(end);
}
