import { WarpweftError } from '@warpweft/dtype';

import type { Backend, Binding } from '../backend/types.js';
import type { Layout } from '../geometry/layout.js';
import { PlanCache } from '../operations/plan-cache.js';
import { Memory, type Storage } from './memory.js';

/** The views that a call of `device.scope` will dispose. */
export class Scope extends Set<View> {
  outer: Scope | undefined;
}

/** The private side of a Device. */
export class Runtime {
  readonly device: object;
  readonly backend: Backend;
  readonly memory: Memory;
  readonly plans = new PlanCache(512);
  /** For contracts whose plans are `shortLived`. Kept longer, they would cost the collector more than they did to make. */
  readonly shortLivedPlans = new PlanCache(8);
  /** The innermost that is open. */
  scope: Scope | undefined;
  closed = false;

  constructor(device: object, backend: Backend) {
    this.device = device;
    this.backend = backend;
    this.memory = new Memory(backend);
  }

  checkOpen(operation: string): void {
    if (this.closed) throw new WarpweftError('DISPOSED', `${operation}: the device is closed; open another`);
  }

  /** New storage, and the view that owns it. */
  allocate(layout: Layout, zeroed = false): View {
    return new View(this, this.memory.allocate(layout.span * layout.width, zeroed), layout, 0, true);
  }

  /** As `allocate`, and fills it. If that fails, nothing stays allocated. */
  create(layout: Layout, fill: (view: View) => void): View {
    const view = this.allocate(layout);
    try {
      fill(view);
    } catch (error) {
      view.dispose();
      throw error;
    }
    return view;
  }
}

/** The private side of a Tensor, and what a kernel is handed as a binding. */
export class View implements Binding<unknown> {
  readonly runtime: Runtime;
  readonly storage: Storage;
  /** Replaced only before anyone has seen the view, to make a fresh result constant. */
  layout: Layout;
  readonly offset: number;
  isOwner: boolean;
  disposed = false;
  scope: Scope | undefined;

  constructor(runtime: Runtime, storage: Storage, layout: Layout, offset: number, isOwner: boolean) {
    this.runtime = runtime;
    this.storage = storage;
    this.layout = layout;
    this.offset = offset;
    this.isOwner = isOwner;
    this.scope = runtime.scope?.add(this);
  }

  get buffer(): unknown {
    return this.storage.buffer;
  }

  get byteOffset(): number {
    return this.offset * this.layout.width;
  }

  get isLive(): boolean {
    return !(this.disposed || this.storage.freed || this.runtime.closed);
  }

  /** Returns this view, unless it can no longer be used. */
  check(operation: string, name = 'the tensor'): this {
    if (this.isLive) return this;
    this.runtime.checkOpen(operation);
    const cause = this.disposed ? 'was disposed' : 'is a view of a tensor that was disposed';
    throw new WarpweftError('DISPOSED', `${operation}: ${name} ${cause}, by dispose(), using or the end of a scope`);
  }

  /** Another view of the same storage. */
  derive(layout: Layout, skipped = 0): View {
    return new View(this.runtime, this.storage, layout, this.offset + skipped, false);
  }

  dispose(): void {
    if (this.disposed) return;
    this.disposed = true;
    this.scope?.delete(this);
    if (this.isOwner && --this.storage.owners === 0) this.runtime.memory.free(this.storage);
  }
}
