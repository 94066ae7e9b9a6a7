// What all passes share: they see one function at a time, and say what they did.
import { Budget, OverBudget } from '../analysis/budget.js';
import { FlowGraph } from '../analysis/flow-graph.js';
import { moduleFrame, type ResolvedInstruction } from '../analysis/operations.js';
import { Values } from '../analysis/values.js';
import { abridge, type PassName, type ReportEntry } from '../report.js';
import { MAX_PTX_LENGTH } from '../syntax/limits.js';
import { mnemonicOf } from '../syntax/print.js';
import { statementsOf } from '../syntax/statements.js';
import type { Module, ModuleItem, PtxFunction } from '../syntax/tree.js';
import { Edit, prefixesOf } from './edit.js';

/** What a pass may spend on a function. Compilers' code takes about 10 a statement, and 130 if every loop is split. */
const STEPS_PER_STATEMENT = 256;
/** Keeps the analyses of the longest function within a few hundred megabytes. */
const MAX_STEPS = 32_000_000;
/** The module's reserve, which lets a small kernel have a deep nest of loops. What a pass leaves unspent refills it. */
const RESERVE_STEPS = 1_000_000;

export interface Analysis {
  readonly graph: FlowGraph;
  readonly values: Values;
}

export interface PassContext {
  readonly module: Module;
  readonly budget: Budget;
  analyse(fn: PtxFunction): Analysis;
  edit(fn: PtxFunction, stem: string): Edit;
  note(outcome: ReportEntry['outcome'], line: number | undefined, message: string): void;
}

/** Returns its argument when it changes nothing. */
export type FunctionPass = (fn: PtxFunction, context: PassContext) => PtxFunction;

/** Runs passes in order over every function. A pass that changes nothing leaves its analysis to the next. */
export function runPasses(
  module: Module,
  passes: readonly (readonly [PassName, FunctionPass])[],
): { module: Module; report: ReportEntry[] } {
  const report: ReportEntry[] = [];
  const globals = moduleFrame(module);
  const budget = new Budget(RESERVE_STEPS, 'the function is too tangled to analyse');
  const room = new Budget(MAX_PTX_LENGTH, `the module would grow by more than ${MAX_PTX_LENGTH / 2 ** 20} MiB`);
  const moduleState = { takenPrefixes: prefixesOf(module.items), room };
  let latest: Analysis | undefined;
  const analyse = (fn: PtxFunction): Analysis => {
    if (latest?.graph.fn === fn) return latest;
    // So that two analyses of a large function are never held at once.
    latest = undefined;
    const graph = new FlowGraph(fn, globals, budget);
    return (latest = { graph, values: new Values(graph) });
  };
  const edit = (fn: PtxFunction, stem: string): Edit => new Edit(fn, moduleState, stem);

  const runPass = (fn: PtxFunction, [pass, run]: readonly [PassName, FunctionPass]): PtxFunction => {
    const note: PassContext['note'] = (outcome, line, message) =>
      report.push({ pass, function: fn.name, ...(line !== undefined && { line }), outcome, message });
    const reportLength = report.length;
    const share = Math.min(STEPS_PER_STATEMENT * (statementsOf(fn.body).length + 1), MAX_STEPS);
    budget.left = share + Math.min(Math.max(budget.left, 0), RESERVE_STEPS);
    try {
      return run(fn, { module, budget, analyse, edit, note });
    } catch (error) {
      if (!(error instanceof OverBudget)) throw error;
      report.length = reportLength;
      room.left = Math.max(room.left, 0);
      note('kept', fn.line, `nothing is changed: ${error.message}`);
      return fn;
    }
  };
  const transform = (item: ModuleItem): ModuleItem =>
    item.kind === 'variable' || item.kind === 'directive' || !item.body ? item : passes.reduce(runPass, item);
  return { module: { ...module, items: module.items.map(transform) }, report };
}

/** An instruction as the report mentions it: `mul.f32 at line 12`. */
export function mention({ instruction }: Pick<ResolvedInstruction, 'instruction'>): string {
  return `${abridge(mnemonicOf(instruction))}${instruction.line === undefined ? '' : ` at line ${instruction.line}`}`;
}
