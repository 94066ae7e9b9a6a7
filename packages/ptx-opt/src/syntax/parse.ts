// Parses a PTX module: its header, its variables and its functions.
import { WarpweftError } from '@warpweft/dtype';
import { show } from '@warpweft/dtype/internal';

import { checkNames } from './check-names.js';
import { parseCount } from './constants.js';
import { invalidPtx, Lexer } from './lexer.js';
import { MAX_PTX_LENGTH } from './limits.js';
import { parseBody } from './parse-body.js';
import { atDirective, parseDirective } from './parse-directive.js';
import { atDeclaration, parseAttribute, parseLinkage, parseParameter, parseVariables } from './parse-variable.js';
import { Scope } from './scope.js';
import type { Directive, FunctionAttribute, Linkage, Module, ModuleItem, PtxFunction, Variable } from './tree.js';

/** Throws INVALID_PTX with the line of the first error, or LIMIT_EXCEEDED for a module that is too large. */
export function parse(text: string): Module {
  const lexer = new Lexer(checkedText(text));
  const header = parseHeader(lexer);
  const scope = new Scope();
  const items: ModuleItem[] = [];
  while (!lexer.is('end')) {
    for (const item of parseItems(lexer, scope)) {
      if (item.kind === 'variable') scope.declare(item);
      items.push(item);
    }
  }
  const module: Module = { kind: 'module', ...header, items };
  checkNames(module);
  return module;
}

/** Drops the byte order mark that editors add, and the NUL that ends PTX taken from NVRTC or a fat binary. */
function checkedText(text: unknown): string {
  if (typeof text !== 'string') {
    throw new WarpweftError('INVALID_ARGUMENT', `parse: expected PTX text as a string, got ${show(text)}`);
  }
  if (text.length > MAX_PTX_LENGTH) {
    const message = `parse: ${text.length} characters of PTX are over the limit of ${MAX_PTX_LENGTH}; split the module`;
    throw new WarpweftError('LIMIT_EXCEEDED', message);
  }
  let end = text.length;
  while (text[end - 1] === '\0') end--;
  return text.slice(text.startsWith('\uFEFF') ? 1 : 0, end);
}

function parseHeader(lexer: Lexer): Pick<Module, 'version' | 'target' | 'addressSize'> {
  if (!lexer.acceptKeyword('version')) throw lexer.unexpected("'.version', with which every PTX module starts");
  if (!/^\d+\.\d+$/.test(lexer.text)) throw lexer.unexpected('a version such as 8.0');
  const version = lexer.next();
  if (!lexer.acceptKeyword('target')) throw lexer.unexpected("'.target' after '.version'");
  const target = lexer.commaSeparated(() => lexer.take('name', 'a target such as sm_80'));
  if (!lexer.acceptKeyword('address_size')) return { version, target };
  const addressSize = parseCount(lexer);
  if (addressSize === 32 || addressSize === 64) return { version, target, addressSize };
  throw invalidPtx(lexer.previousLine, `.address_size is 32 or 64, not ${addressSize}`);
}

function parseItems(lexer: Lexer, scope: Scope): ModuleItem[] {
  if (lexer.accept(';')) return [];
  if (atDirective(lexer)) return [parseDirective(lexer)];
  const linkage = parseLinkage(lexer);
  if (lexer.atKeyword('entry') || lexer.atKeyword('func')) return [parseFunction(lexer, scope, linkage)];
  if (atDeclaration(lexer)) return parseVariables(lexer, linkage);
  throw lexer.unexpected('a kernel, a function or a variable');
}

function parseFunction(lexer: Lexer, moduleScope: Scope, linkage: Linkage | undefined): PtxFunction {
  const { line } = lexer;
  lexer.countStatement();
  const kind = lexer.next() === 'entry' ? 'entry' : 'func';
  const attribute = parseAttribute(lexer);
  const results = kind === 'func' ? parseParameters(lexer) : [];
  const name = lexer.take('name', 'the name of the function');
  const parameters = parseParameters(lexer);
  const attributes = parseFunctionAttributes(lexer);
  const optional = { ...(linkage && { linkage }), ...(attribute !== undefined && { attribute }) };
  const prototype: PtxFunction = { kind, ...optional, name, results, parameters, attributes, line };
  if (lexer.accept(';')) return prototype;

  const scope = new Scope(moduleScope);
  for (const parameter of [...results, ...parameters]) scope.declare(parameter);
  return { ...prototype, body: parseBody(lexer, scope) };
}

function parseParameters(lexer: Lexer): Variable[] {
  return lexer.accept('(') ? lexer.listUntil(')', () => parseParameter(lexer)) : [];
}

function parseFunctionAttributes(lexer: Lexer): (FunctionAttribute | Directive)[] {
  const attributes: (FunctionAttribute | Directive)[] = [];
  while (lexer.is('keyword')) {
    const { line } = lexer;
    if (lexer.atKeyword('pragma')) attributes.push(parseDirective(lexer));
    else {
      lexer.countStatement();
      const name = lexer.next();
      const values = lexer.is('number') ? lexer.commaSeparated(() => parseCount(lexer)) : [];
      attributes.push({ kind: 'attribute', name, values, line });
    }
  }
  return attributes;
}
