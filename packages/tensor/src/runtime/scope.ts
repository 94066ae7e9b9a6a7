// device.scope: disposes what a function made, except what it returns.
import { show } from '@warpweft/dtype/internal';

import { invalidArgument } from '../options.js';
import { peekView } from '../tensor.js';
import type { Runtime, View } from './runtime.js';

const NO_PROMISES = 'the function must be synchronous; return the tensors, and await outside the scope';

export function runScope<T>(runtime: Runtime, body: () => T): T {
  if (typeof body !== 'function') throw invalidArgument('scope', `expected a function, got ${show(body)}`);
  if (Object.prototype.toString.call(body) === '[object AsyncFunction]') throw invalidArgument('scope', NO_PROMISES);

  const outer = runtime.scope;
  const made = (runtime.scope = new Set<View>());
  try {
    const result = body();
    if (isThenable(result)) {
      result.then(undefined, () => undefined); // It is about to lose its tensors, and nobody is listening.
      throw invalidArgument('scope', NO_PROMISES);
    }
    handOver(viewsIn(result), made, outer);
    return result;
  } finally {
    runtime.scope = outer;
    for (const view of made) view.dispose();
  }
}

function isThenable(value: unknown): value is PromiseLike<unknown> {
  return typeof (value as PromiseLike<unknown> | undefined)?.then === 'function';
}

/** Moves the returned views to the outer scope. One whose base is about to be disposed becomes an owner. */
function handOver(returned: readonly View[], made: Set<View>, outer: Set<View> | undefined): void {
  const kept = returned.filter((view) => made.delete(view));
  const orphaned = new Set([...made].filter((view) => view.isOwner).map((view) => view.storage));
  for (const view of kept) {
    view.scope = outer?.add(view);
    if (view.isOwner || !orphaned.has(view.storage)) continue;
    view.isOwner = true;
    view.storage.owners++;
  }
}

/** The tensors in a value, through any nesting of arrays, objects, maps and sets. */
function viewsIn(result: unknown): View[] {
  const views: View[] = [];
  const pending = new Set([result]);
  for (const value of pending) {
    const view = peekView(value);
    if (view) views.push(view);
    else if (typeof value === 'object' && value !== null && !ArrayBuffer.isView(value)) {
      const children = value instanceof Map || value instanceof Set ? value.values() : Object.values(value);
      for (const child of children) if (typeof child === 'object') pending.add(child);
    }
  }
  return views;
}
