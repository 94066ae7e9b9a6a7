// The passes, as users call them.
import { WarpweftError } from '@warpweft/dtype';
import { show } from '@warpweft/dtype/internal';

import { eliminateInFunction } from './passes/barriers/index.js';
import { fuseInFunction } from './passes/fma.js';
import { splitInFunction } from './passes/loop-split/index.js';
import { runPasses, type FunctionPass } from './passes/pass.js';
import { validateFunction } from './passes/validate/index.js';
import { passNames, type PassName, type ReportEntry } from './report.js';
import { checkModule, checkStatements } from './syntax/check-tree.js';
import { forEachName } from './syntax/operands.js';
import { parse } from './syntax/parse.js';
import { printModule } from './syntax/print.js';
import { instructionsOf } from './syntax/statements.js';
import type { Module, PtxFunction, Statement, Variable } from './syntax/tree.js';

export interface OptimizeOptions {
  /** By default, all four. */
  readonly passes?: readonly PassName[];
}

export interface OptimizeResult {
  readonly ptx: string;
  /** In order of line. */
  readonly report: ReportEntry[];
}

/** In the order in which they run. Barriers go before loops are split, since a loop without one splits more freely. */
const PIPELINE: readonly (readonly [PassName, FunctionPass])[] = [
  ['validate', validateFunction],
  ['fma', fuseInFunction],
  ['barriers', eliminateInFunction],
  ['loop-split', splitInFunction],
];

/** Parses, runs the passes and prints. Throws INVALID_PTX for a syntax error, or for what 'validate' finds. */
export function optimize(text: string, options: OptimizeOptions = {}): OptimizeResult {
  const passes = checkOptions(options);
  const { module, report } = run(parse(text), passes);
  return { ptx: printModule(module), report: report.sort((a, b) => (a.line ?? 0) - (b.line ?? 0)) };
}

/**
 * Fuses multiplies with additions and subtractions, which changes rounding. A list of instructions is taken to be
 * a whole function body, so a product that only the list's own sums read is no longer computed.
 */
export function fuseFma(module: Module): Module;
export function fuseFma(instructions: readonly Statement[]): Statement[];
export function fuseFma(code: Module | readonly Statement[]): Module | Statement[] {
  if (!Array.isArray(code)) return run(checkModule('fuseFma', code), ['fma']).module;
  const body = checkStatements('fuseFma', code);
  const fn: PtxFunction = {
    kind: 'func',
    name: '',
    results: [],
    parameters: registersNamedIn(body),
    attributes: [],
    body,
  };
  const { items } = run({ kind: 'module', version: '', target: [], items: [fn] }, ['fma']).module;
  return items.flatMap((item) => ('body' in item && item.body) || []);
}

export function splitLoops(module: Module): Module {
  return run(checkModule('splitLoops', module), ['loop-split']).module;
}

export function eliminateBarriers(module: Module): Module {
  return run(checkModule('eliminateBarriers', module), ['barriers']).module;
}

function run(module: Module, passes: readonly PassName[]): ReturnType<typeof runPasses> {
  return runPasses(
    module,
    PIPELINE.filter(([name]) => passes.includes(name)),
  );
}

/** A bare list declares nothing, so every name in it is declared a register. */
function registersNamedIn(body: readonly Statement[]): Variable[] {
  const names = new Set<string>();
  for (const { guard, operands } of instructionsOf(body)) {
    for (const operand of [guard, ...operands]) forEachName(operand, (name) => names.add(name));
  }
  return Array.from(names, (name) => ({ kind: 'variable', space: 'reg', type: 'b64', name, dimensions: [] }));
}

function checkOptions(options: unknown): readonly PassName[] {
  const refuse = (problem: string): WarpweftError => new WarpweftError('INVALID_ARGUMENT', `optimize: ${problem}`);
  if (typeof options !== 'object' || options === null || Array.isArray(options)) {
    throw refuse(`options must be an object such as { passes: ['fma'] }, got ${show(options)}`);
  }
  const { passes = passNames, ...others } = options as { passes?: unknown };
  for (const key of Object.keys(others)) throw refuse(`unknown option ${show(key)}; the only one is 'passes'`);
  if (!Array.isArray(passes)) throw refuse(`passes must be an array of names, got ${show(passes)}`);
  return Array.from(passes, (name: unknown) => {
    const pass = passNames.find((known) => known === name);
    if (pass) return pass;
    throw refuse(`there is no pass ${show(name)}; the passes are ${passNames.join(', ')}`);
  });
}
