// A device on the real addon, with a place to stand between the two.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { expect, onTestFinished } from 'vitest';

import { CpuDevice } from '../../dist/device.js';
import type { CpuOptions } from '../../dist/index.js';
import { loadAddon, type Addon, type Session } from '../../dist/native/addon.js';
import { openNativeEngine } from '../../dist/native/open.js';
import { DERIVED } from '../../dist/plan/product.js';

export type Operands = (Uint8Array | number | undefined)[];

export interface Call {
  readonly words: Float64Array;
  readonly operands: Operands;
}

/** The copy of a weight that a call read or wrote, if any. */
export function derivedOf({ operands }: Call) {
  // A call with fewer operands has a scalar there.
  const operand = operands[2 * DERIVED];
  return operand instanceof Uint8Array ? operand : undefined;
}

export function deviceOn(addon: Addon, options: CpuOptions) {
  // The constructor is internal, and so missing from the declarations.
  return new CpuDevice(openNativeEngine(options, addon) as never, options.maxDerivedBytes);
}

export function deviceWith(
  options: CpuOptions,
  overrides: (session: Session) => Partial<Session>,
  addon = loadAddon(),
) {
  const open: Addon['open'] = (...args) => {
    const session = addon.open(...args);
    return { ...session, ...overrides(session) };
  };
  return deviceOn({ isas: addon.isas, prepareMemory: addon.prepareMemory, open }, options);
}

/** Reports each job as it runs. */
export function watchedDevice(options: CpuOptions, onRun: (call: Call) => void, addon?: Addon) {
  const jobs = new Map<number, Float64Array>();
  const overrides = (session: Session): Partial<Session> => ({
    load(slot, words) {
      jobs.set(slot, words.slice());
      return session.load(slot, words);
    },
    run(slot, ...operands) {
      session.run(slot, ...operands);
      const viewed = operands.map((operand) => (operand instanceof ArrayBuffer ? new Uint8Array(operand) : operand));
      onRun({ words: jobs.get(slot)!, operands: viewed });
    },
  });
  return deviceWith(options, overrides, addon);
}

/**
 * A background device whose queue starts nothing until `release`, so that a test need not race it. Like the queue's
 * pointers, the runs that are held back keep no memory alive. `blocked` counts the times that JavaScript had to wait.
 */
export function gatedDevice() {
  const held: (() => void)[] = [];
  const gate = { blocked: 0, release: () => held.splice(0).forEach((submit) => submit()) };
  const device = deviceWith({ background: true, threads: 2 }, (session) => ({
    run(slot, ...operands) {
      const weak = operands.map((operand) => (typeof operand === 'object' ? new WeakRef(operand) : operand));
      held.push(() => session.run(slot, ...weak.map((one) => (typeof one === 'object' ? one.deref() : one))));
    },
    wait(fence) {
      gate.blocked++;
      gate.release();
      session.wait(fence);
    },
  }));
  onTestFinished(gate.release);
  return { device, gate };
}

/** A weak reference holds its target until the turn ends, and finalizers wait for another. */
export async function collectGarbage() {
  setFlagsFromString('--expose-gc');
  await nextTurn();
  runInNewContext('gc')();
  await nextTurn();
}

export async function expectCollected(reference: WeakRef<object>) {
  // The poll holds each value until it has the next, so it must not be given the target itself.
  await expect.poll(() => collectGarbage().then(() => !reference.deref()), { timeout: 60_000 }).toBe(true);
}
