// The addon checks all that JavaScript hands it, so no call can crash the process.
import { matmul, planMatmul } from '@warpweft/gemm';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';

import { cpu } from '../dist/index.js';
import { axis } from '../dist/jobs/matrix.js';
import { loadAddon, SLOTS } from '../dist/native/addon.js';
import { encodeJob } from '../dist/native/encode.js';
import { openNativeEngine } from '../dist/native/open.js';
import { fuzzJobs } from './support/fuzz.js';
import { watchedDevice, type Call } from './support/spy.js';

const addon = loadAddon();
const best = addon.isas.at(-1)!;
const view = new DataView(new ArrayBuffer(64));
const JUNK = [undefined, null, -8, NaN, Infinity, 2 ** 60, '0', 1n, {}, [], Symbol(), view] as never[];

const refusal = (code: string) => expect.objectContaining({ code });
const invalid = refusal('INVALID_ARGUMENT');

/** A session with the product of two 2 × 2 matrices in slot 0, and operands for it. */
function loadedSession(onReached?: () => void) {
  const calls: Call[] = [];
  const device = watchedDevice({ threads: 1 }, (call) => calls.push(call));
  matmul(device.zeros([2, 2]), device.zeros([2, 2]));
  const session = addon.open(best, 1, onReached);
  session.load(0, calls[0].words);
  const bytes = () => new Uint8Array(Float32Array.of(1, 2, 3, 4).buffer);
  const absent = [undefined, 0, undefined, 0, undefined, 0];
  return { session, words: calls[0].words, operands: [bytes(), 0, bytes(), 0, ...absent, bytes(), 0] };
}

test('open refuses a wrong instruction set or thread count', () => {
  for (const junk of JUNK) {
    expect(() => addon.open(junk, 1)).toThrow(invalid);
    expect(() => addon.open(best, junk)).toThrow(invalid);
    expect(() => addon.prepareMemory(junk)).toThrow(invalid);
  }
  expect(() => addon.open(best, 0)).toThrow(invalid);
});

describe.each([
  ['a session', undefined],
  ['a session with a queue', () => {}],
])('%s', (_, onReached) => {
  test('refuses junk in place of any argument, and then still works', () => {
    const { session, words, operands } = loadedSession(onReached);
    for (const junk of JUNK) {
      expect(() => session.load(junk, words)).toThrow(invalid);
      expect(() => session.load(0, junk)).toThrow(invalid);
      expect(() => session.run(junk, ...operands)).toThrow(invalid);
      expect(() => session.wait(junk)).toThrow(invalid);
      expect(() => session.watch(junk)).toThrow(invalid);
      for (const at of [0, 1, 2, 3, 10, 11]) expect(() => session.run(0, ...operands.with(at, junk))).toThrow(invalid);
    }
    for (const slot of [1, SLOTS]) expect(() => session.run(slot, ...operands)).toThrow(invalid);

    session.run(0, ...operands);
    if (onReached) session.wait(1);
    expect([...new Float32Array((operands[10] as Uint8Array).buffer)]).toEqual([7, 10, 15, 22]);
  });

  test('refuses an operand that is short, misaligned or detached', () => {
    const { session, operands } = loadedSession(onReached);
    const detached = new Uint8Array(16);
    structuredClone(detached.buffer, { transfer: [detached.buffer] });
    for (const index of [0, 2, 10]) {
      for (const wrong of [
        [new Uint8Array(15), 0],
        [new Uint8Array(16), 4],
        [new Uint8Array(32), 2],
        [detached, 0],
        [new ArrayBuffer(15), 0],
        [detached.buffer, 0],
      ]) {
        expect(() => session.run(0, ...operands.toSpliced(index, 2, ...wrong))).toThrow(invalid);
      }
    }
  });

  test('survives any sequence of calls with any arguments', () => {
    const { words, operands } = loadedSession();
    const detached = new Float64Array(words.length);
    structuredClone(detached.buffer, { transfer: [detached.buffer] });
    const arrays = [words, words.subarray(1), detached, new Uint8Array(), new Uint8Array(15), new Float64Array(16)];
    const value = fc.constantFrom<unknown>(
      0,
      1,
      4,
      0.5,
      SLOTS,
      2 ** 56,
      new DataView(words.buffer),
      ...arrays,
      ...JUNK,
    );
    const right = { load: [0, words], run: [0, ...operands], wait: [1], watch: [1], done: [], takeFailure: [] };
    const call = fc.tuple(
      fc.constantFrom(...Object.entries(right)),
      fc.array(fc.tuple(fc.nat(13), value), { maxLength: 2 }),
    );
    const outcomes = new Set<string>();
    for (const calls of fc.sample(fc.array(call, { minLength: 40, maxLength: 60 }), { seed: 1, numRuns: 100 })) {
      const session = addon.open(best, 2, onReached);
      calls.forEach(([[name, args], edits], index) => {
        if (index === 50) session.close();
        const given: unknown[] = [...args];
        for (const [at, wrong] of edits) given[at % (args.length + 1)] = wrong;
        try {
          Reflect.apply(session[name as keyof typeof right], undefined, given);
          outcomes.add('accepted');
        } catch (error) {
          outcomes.add((error as { code: string }).code);
        }
      });
      session.close();
    }
    expect([...outcomes].sort()).toEqual(['DISPOSED', 'INVALID_ARGUMENT', 'accepted']);
  });

  test('refuses everything once it is closed', () => {
    const { session, words, operands } = loadedSession(onReached);
    session.close();
    session.close();
    const { load, run, done, wait, watch, takeFailure } = session;
    for (const call of [
      () => load(0, words),
      () => run(0, ...operands),
      done,
      () => wait(1),
      () => watch(1),
      takeFailure,
    ]) {
      expect(call).toThrow(refusal('DISPOSED'));
    }
  });
});

test('names the field that a job lacks', () => {
  const job = { kind: 'map', threads: 1, grid: { batch: 1, rows: 1 } };
  expect(() => addon.open(best, 1).load(0, encodeJob(job as never).words)).toThrow("the field 'columns' is missing");
});

test('takes operands and scalars from any place in their lists', () => {
  const engine = openNativeEngine({ threads: 1 });
  const row = (operand: number) => ({ operand, dtype: 'float32', batch: [], rows: [], columns: [axis(2, 1)] }) as const;
  const grid = { batch: 1, rows: 1, columns: 2, blockBatch: 1, blockRows: 1, blockColumns: 2 };
  const output = { matrix: row(9), alpha: { argument: 4 }, beta: 0, activation: 'none', slope: 0 } as const;
  const kernel = engine.machine.kernels.find(({ sum, form }) => sum === 'float32' && form === 'broadcast')!;
  const blocks = { depth: 1, kc: 1, mc: 1, mr: 1, splitDepth: 1, chainDepth: 1 };
  const flags = { reorders: false, isSmall: false };
  const job = {
    kind: 'gemm',
    threads: 1,
    grid,
    kernel,
    ...blocks,
    ...flags,
    b: row(7),
    rhs: { kind: 'packed' },
    output,
  } as const;
  const operands = Array.from({ length: 10 }, () => ({ buffer: engine.allocate(8, true), offset: 0 }));
  engine.upload(operands[7].buffer, 0, new Uint8Array(Float32Array.of(2, 3).buffer));
  engine.compile(job).run(operands, [0, 0, 0, 0, 5]);
  expect([...new Float32Array(engine.downloadSync(operands[9].buffer, 0, 8).buffer, 0, 2)]).toEqual([10, 15]);
});

test.each(addon.isas)('%s refuses a damaged job, or runs it within its operands', (isa) => fuzzJobs(addon, isa, 2500));

test.each([false, true])('a plan outlives the slot of its job (background: %s)', async (background) => {
  const device = await cpu({ background });
  const row = device.tensor(new Float32Array(SLOTS + 1).fill(1));
  const square = (length: number) => matmul(row.slice(0, 0, length), row.slice(0, 0, length));
  const first = planMatmul(device, { a: row, b: row });
  const lengths = Array.from({ length: SLOTS }, (_, index) => index + 1);
  const results = [...lengths.map(square), first.run({ a: row, b: row })];
  expect(results.map((result) => result.readSync()[0])).toEqual([...lengths, SLOTS + 1]);
});
