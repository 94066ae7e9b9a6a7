// Tells syntax trees from the other things that get passed by mistake, such as the text they came from.
import { WarpweftError } from '@warpweft/dtype';
import { show } from '@warpweft/dtype/internal';

import type { Module, Statement } from './tree.js';

const STATEMENT_KINDS: readonly unknown[] = ['instruction', 'label', 'variable', 'block', 'directive'];

export function kindOf(node: unknown): unknown {
  return typeof node === 'object' && node !== null && 'kind' in node ? node.kind : undefined;
}

export function checkModule(operation: string, module: unknown): Module {
  if (kindOf(module) === 'module' && Array.isArray((module as Module).items)) return module as Module;
  const hint = typeof module === 'string' ? '; call parse() on text first' : '';
  throw new WarpweftError('INVALID_ARGUMENT', `${operation}: expected a module, got ${show(module)}${hint}`);
}

export function checkStatements(operation: string, statements: unknown): readonly Statement[] {
  const refuse = (value: unknown): WarpweftError =>
    new WarpweftError(
      'INVALID_ARGUMENT',
      `${operation}: expected a list of what instruction() makes, got ${show(value)}`,
    );
  if (!Array.isArray(statements)) throw refuse(statements);
  for (const statement of statements) if (!STATEMENT_KINDS.includes(kindOf(statement))) throw refuse(statement);
  return statements as Statement[];
}
