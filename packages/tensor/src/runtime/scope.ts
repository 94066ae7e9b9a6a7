// device.scope: disposes what a function made, except what it returns.
import { show } from '@warpweft/dtype/internal';

import { invalidArgument } from '../options.js';
import { Scope, type Runtime, type View } from './runtime.js';

/** The view behind a value, if it is a tensor. */
type Peek = (value: unknown) => View | undefined;

const NO_PROMISES = 'the function must be synchronous; return the tensors, and await outside the scope';

export function runScope<T>(runtime: Runtime, body: () => T, peek: Peek): T {
  if (typeof body !== 'function') throw invalidArgument('scope', `expected a function, got ${show(body)}`);
  if (Object.prototype.toString.call(body) === '[object AsyncFunction]') throw invalidArgument('scope', NO_PROMISES);

  const made = new Scope();
  [made.outer, runtime.scope] = [runtime.scope, made];
  try {
    const result = body();
    if (isThenable(result)) {
      result.then(undefined, () => undefined); // It is about to lose its tensors, and nobody is listening.
      throw invalidArgument('scope', NO_PROMISES);
    }
    const only = peek(result);
    handOver(only ? [only] : viewsIn(result, peek), made);
    return result;
  } finally {
    runtime.scope = made.outer;
    for (const view of made) view.dispose();
  }
}

function isThenable(value: unknown): value is PromiseLike<unknown> {
  return typeof (value as PromiseLike<unknown> | undefined)?.then === 'function';
}

/** Moves the returned views to the outer scope. One whose base is about to be disposed becomes an owner. */
function handOver(returned: readonly View[], made: Scope): void {
  const kept = returned.filter((view) => made.delete(view));
  for (const view of kept) view.scope = made.outer?.add(view);
  inheritStorage(kept, made);
}

/** Takes a view out of its scope. If an open scope will dispose its base, it becomes an owner. */
export function leaveScopes(view: View): void {
  view.scope?.delete(view);
  view.scope = undefined;
  for (let scope = view.runtime.scope; scope && !view.isOwner; scope = scope.outer) inheritStorage([view], scope);
}

function inheritStorage(survivors: readonly View[], doomed: Scope): void {
  if (survivors.every((view) => view.isOwner)) return;
  const orphaned = new Set([...doomed].filter((view) => view.isOwner).map((view) => view.storage));
  for (const view of survivors) {
    if (view.isOwner || !orphaned.has(view.storage)) continue;
    view.isOwner = true;
    view.storage.owners++;
  }
}

/** The tensors in a value, through any nesting of arrays, objects, maps and sets. */
function viewsIn(result: unknown, peek: Peek): View[] {
  const views: View[] = [];
  const pending = new Set([result]);
  for (const value of pending) {
    const view = peek(value);
    if (view) views.push(view);
    else if (typeof value === 'object' && value !== null && !ArrayBuffer.isView(value)) {
      const children = value instanceof Map || value instanceof Set ? value.values() : Object.values(value);
      for (const child of children) if (typeof child === 'object') pending.add(child);
    }
  }
  return views;
}
