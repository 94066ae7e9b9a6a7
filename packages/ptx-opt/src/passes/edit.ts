// How passes change a function: they name the instructions to replace, and ask for fresh names.
import type { Budget } from '../analysis/budget.js';
import type { ResolvedInstruction } from '../analysis/operations.js';
import { register } from '../syntax/operands.js';
import { printStatements } from '../syntax/print.js';
import { statementsOf } from '../syntax/statements.js';
import type { ModuleItem, PtxFunction, Register, Statement, Variable } from '../syntax/tree.js';

/** The passes need memory for each statement, however short, so none counts as fewer characters than this. */
const MIN_STATEMENT_LENGTH = 32;

/** What all edits of one module share. */
export interface ModuleState {
  /** See `prefixesOf`. */
  readonly takenPrefixes: ReadonlySet<string>;
  /** How many characters the module may still gain. */
  readonly room: Budget;
}

/** Collects changes to one function. The function itself is never touched. */
export class Edit {
  private readonly fn: PtxFunction;
  private readonly moduleState: ModuleState;
  private readonly replacements = new Map<number, readonly Statement[]>();
  private readonly declarations: Variable[] = [];
  private readonly stem: string;
  private prefix: string | undefined;
  private nameCount = 0;

  /** Fresh names start with `stem`, and hide nothing in the function or in its module. */
  constructor(fn: PtxFunction, moduleState: ModuleState, stem: string) {
    this.fn = fn;
    this.moduleState = moduleState;
    this.stem = stem;
  }

  replace({ index, instruction }: ResolvedInstruction, statements: readonly Statement[]): void {
    const { room } = this.moduleState;
    room.left += lengthOf(this.replacements.get(index) ?? [instruction]);
    for (const statement of statements) room.spend(lengthOf([statement]));
    this.replacements.set(index, statements);
  }

  newLabel(purpose: string): string {
    return `$${this.newName(purpose)}`;
  }

  newRegister(purpose: string, { type, vectorLength }: Pick<Variable, 'type' | 'vectorLength'>): Register {
    const name = `%${this.newName(purpose)}`;
    this.declarations.push({
      kind: 'variable',
      space: 'reg',
      ...(vectorLength && { vectorLength }),
      type,
      name,
      dimensions: [],
    });
    return register(name);
  }

  apply(): PtxFunction {
    if (this.replacements.size === 0) return this.fn;
    let index = 0;
    const rewrite = (body: readonly Statement[]): Statement[] =>
      body.flatMap((statement) => {
        if (statement.kind === 'block') return { ...statement, body: rewrite(statement.body) };
        return statement.kind === 'instruction' ? (this.replacements.get(index++) ?? statement) : statement;
      });
    return { ...this.fn, body: [...this.declarations, ...rewrite(this.fn.body ?? [])] };
  }

  private newName(purpose: string): string {
    this.prefix ??= this.unusedPrefix();
    return `${this.prefix}${purpose}_${this.nameCount++}`;
  }

  /** The first of `stem_`, `stem2_`, … with which no name starts. */
  private unusedPrefix(): string {
    const { results, parameters, body } = this.fn;
    const taken = [this.moduleState.takenPrefixes, prefixesOf([...results, ...parameters, ...statementsOf(body)])];
    let prefix = `${this.stem}_`;
    for (let attempt = 2; taken.some((prefixes) => prefixes.has(prefix)); attempt++) prefix = `${this.stem}${attempt}_`;
    return prefix;
  }
}

/** Of each name that the items declare, the part after its sigil up to its first underscore. */
export function prefixesOf(items: readonly (ModuleItem | Statement)[]): Set<string> {
  const names = items.flatMap((item) => (item.kind === 'directive' ? item.label : 'name' in item && item.name) || []);
  return new Set(names.map((name) => name.slice(1, name.indexOf('_') + 1)));
}

function lengthOf(statements: readonly Statement[]): number {
  return statements.reduce(
    (sum, statement) => sum + Math.max(printStatements([statement]).length, MIN_STATEMENT_LENGTH),
    0,
  );
}
