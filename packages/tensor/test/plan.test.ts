import { describe, expect, test, vi } from 'vitest';

import type { Descriptor, KernelRequest } from '../src/backend/index.js';
import { add, type Tensor } from '../src/index.js';
import { call, createPlan, Operation, resolveOutput } from '../src/internal/index.js';
import { coded, floatsOf, hostDevice, kernelOf } from './host-backend.js';

interface ScaleDescriptor extends Descriptor {
  factor: number;
  length: number;
  outStride: number;
}

/** Multiplies a vector by `by.factors[0]`: an option deep enough to tempt a cache. */
const scale = new Operation({
  name: 'scale',
  required: ['x'],
  optional: ['extra'],
  inPlace: [],
  options: ['by', 'sku', 'maxWorkspaceBytes'],
  describe({ inputs: [x], out: given, options: { by = { factors: [2] }, sku, maxWorkspaceBytes = Infinity } }) {
    const out = resolveOutput('scale', given, x!.dtype, x!.shape);
    const request = { accumulation: 'fast', sku, maxWorkspaceBytes } as KernelRequest;
    const [factor] = (by as { factors: number[] }).factors;
    const descriptor: ScaleDescriptor = { op: 'scale', request, factor, length: out.size, outStride: out.strides[0] };
    return { descriptor, out, accumulator: 'float32', portable: true };
  },
});

/** The last is the plainest. `good` takes only a dense result. */
const kernels = {
  wrong: { milliseconds: 1, workspaceBytes: 0 },
  idle: { milliseconds: 1, workspaceBytes: 0 },
  greedy: { milliseconds: 2, workspaceBytes: 100 },
  good: { milliseconds: 3, workspaceBytes: 0 },
  plain: { milliseconds: 4, workspaceBytes: 0 },
};

/** A wait ends only at a multiple of `tick` milliseconds, as in Firefox. */
function scalingDevice(tick = 0) {
  const clock = { now: 0 };
  const synchronize = async () => void (tick && (clock.now += tick - (clock.now % tick)));
  const host = hostDevice({
    synchronize,
    download: (buffer, start, length) => synchronize().then(() => buffer.slice(start, start + length)),
    plan(descriptor) {
      const { request, factor, length, outStride } = descriptor as ScaleDescriptor;
      const candidates = (Object.keys(kernels) as (keyof typeof kernels)[]).filter(
        (name) => name !== 'good' || outStride === 1,
      );
      const name = candidates.find((candidate) => candidate === request.sku) ?? 'plain';
      const { milliseconds, workspaceBytes } = kernels[name];
      return kernelOf(
        ([x], out) => {
          clock.now += milliseconds;
          for (let index = 0; index < length && name !== 'idle'; index++) {
            const slip = name === 'wrong' && index === length - 1 ? 0.01 : 0;
            floatsOf(out.buffer)[out.offset + index * outStride] =
              factor * floatsOf(x!.buffer)[x!.offset + index] + slip;
          }
        },
        { name, candidates, workspaceBytes, source: `source of ${name}` },
      );
    },
  });
  const run = (x: Tensor, options?: object) => [...call(scale, [x, undefined], options).readSync()];
  const plan = (problem: object) => createPlan<object, 'float32'>(scale, host.device, problem);
  return { ...host, clock, run, plan };
}

describe('the plan cache', () => {
  test('plans once for equal layouts, wherever they lie', () => {
    const { log, counting } = hostDevice();
    const rows = counting(3, 4);
    for (const x of [counting(1, 4), counting(1, 4), rows.slice(0, 1, 2), rows.slice(0, 0, 3, 3)]) add(x, x);
    expect(log.plans).toBe(1);
  });

  test('tells apart shapes, strides, constness and out', () => {
    const { log, counting } = hostDevice();
    const x = counting(2, 2);
    const others = [x, counting(1, 2), x.transpose(), counting(2, 2), x.copy({ constant: true })];
    log.plans = 0;
    for (let round = 0; round < 2; round++) {
      for (const other of others) add(x, other);
      add(x, x, { out: x });
    }
    expect(log.plans).toBe(5);
  });

  test('notices options that were changed in place, added or removed', () => {
    const { log, counting, run } = scalingDevice();
    const [x, options] = [counting(2), { by: { factors: [3] } }];
    expect([run(x, options), run(x, structuredClone(options)), log.plans]).toEqual([[0, 3], [0, 3], 1]);
    options.by.factors[0] = 5;
    expect([run(x, options), run(x, {}), run(x)]).toEqual([
      [0, 5],
      [0, 2],
      [0, 2],
    ]);
    expect(() => run(x, { ...options, typo: undefined })).toThrow(/unknown option 'typo'/);
  });

  test('checks overlap, device and disposal on a hit too', () => {
    const { counting } = hostDevice();
    const all = counting(4);
    const [x, out] = [all.slice(0, 0, 2), all.slice(0, 2)];
    add(x, x, { out });
    expect(() => add(x, x, { out: all.slice(0, 1, 3) })).toThrow(/overlaps/);
    expect(() => add(x, hostDevice().counting(2), { out })).toThrow(coded('DEVICE_MISMATCH'));
    out.dispose();
    expect(() => add(x, x, { out })).toThrow(coded('DISPOSED'));
  });

  test('is bounded, and keeps what stays in use', () => {
    const { device, log, counting } = hostDevice();
    const hot = counting(1);
    const visit = (size: number) => add(device.zeros([size, 0]), hot);
    for (let size = 1; size <= 1500; size++) [visit(size), add(hot, hot)].forEach((sum) => sum.dispose());
    expect(log.plans).toBe(1501);
    visit(1);
    expect(log.plans).toBe(1502);
  });
});

describe('a plan', () => {
  const x = { shape: [3], dtype: 'float32' } as const;

  test('answers before anything is allocated', async () => {
    const { log, plan } = scalingDevice();
    const planned = plan({ x, sku: 'greedy' });
    await planned.ready();
    expect({ ...planned, source: planned.source }).toEqual({
      outputShape: [3],
      workspaceBytes: 100,
      sku: { name: 'greedy', op: 'scale', backend: 'host', dtype: 'float32' },
      precision: { accumulator: 'float32', order: 'sequential', bitStable: true, portableBits: false },
      candidates: Object.keys(kernels),
      source: 'source of greedy',
    });
    expect(log.live.size).toBe(0);
  });

  test('runs into a new tensor or any view, on constant operands too', () => {
    const { counting, plan } = scalingDevice();
    const [planned, wide] = [plan({ x }), counting(6)];
    expect([...planned.run({ x: counting(3).copy({ constant: true }) }).readSync()]).toEqual([0, 2, 4]);
    planned.run({ out: wide.slice(0, 1, 6, 2), x: counting(3), extra: undefined });
    expect([...wide.readSync()]).toEqual([0, 0, 2, 2, 4, 4]);
  });

  test('refuses operands that it was not made for', async () => {
    const { device, counting, plan } = scalingDevice();
    const planned = plan({ x });
    const rows: [string, unknown][] = [
      ['SHAPE_MISMATCH', { x: counting(4) }],
      ['SHAPE_MISMATCH', { x: counting(3), out: counting(4) }],
      ['DTYPE_MISMATCH', { x: device.zeros([3], { dtype: 'int32' }) }],
      ['DEVICE_MISMATCH', { x: hostDevice().counting(3) }],
      ['INVALID_ARGUMENT', { x: counting(6).slice(0, 0, 6, 2) }],
      ['INVALID_ARGUMENT', { x: counting(3), extra: counting(3) }],
      ['INVALID_ARGUMENT', { x: counting(3), by: 1 }],
      ['INVALID_ARGUMENT', { x: counting(3), out: counting(3).copy({ constant: true }) }],
      ['INVALID_ARGUMENT', { x }],
      ['INVALID_ARGUMENT', {}],
      ['INVALID_ARGUMENT', undefined],
    ];
    for (const [code, operands] of rows) expect(() => planned.run(operands as object)).toThrow(coded(code));
    expect(() => plan({ x: { ...x, constant: true } }).run({ x: counting(3) })).toThrow(/must be constant/);
    const tensor = counting(3);
    await device.close();
    expect(() => planned.run({ x: tensor })).toThrow(coded('DISPOSED'));
  });

  test('is refused where the problem or the request cannot be met', () => {
    const { plan } = scalingDevice();
    expect(() => plan({ x, sku: 'other' })).toThrow(/the candidates are wrong, idle/);
    expect(() => plan({ x, sku: 'greedy', maxWorkspaceBytes: 99 })).toThrow(coded('LIMIT_EXCEEDED'));
    expect(() => plan({ x: { shape: [3] } })).toThrow(coded('UNSUPPORTED_DTYPE'));
    expect(() => plan({ x: hostDevice().counting(3) })).toThrow(coded('DEVICE_MISMATCH'));
    for (const problem of [
      {},
      { x: [3] },
      { x: { ...x, strides: [1, 1] } },
      { x: { ...x, offset: 1 } },
      { x, typo: 1 },
    ]) {
      expect(() => plan(problem)).toThrow(coded('INVALID_ARGUMENT'));
    }
  });

  test.each([
    [Infinity, 0, 'greedy'],
    [Infinity, 100, 'greedy'],
    [0, 0, 'good'],
  ])(
    'tuned within %s bytes, with waits of %i ms, is %s, never a kernel that is wrong or writes nothing',
    async (maxWorkspaceBytes, tick, fastest) => {
      const { device, log, clock, counting, plan } = scalingDevice(tick);
      const now = vi.spyOn(performance, 'now').mockImplementation(() => clock.now);
      const [pending] = device.scope(() => [plan({ x: { ...x, shape: [16] }, maxWorkspaceBytes }).tune()]);
      const tuned = await pending.finally(() => now.mockRestore());
      expect([tuned.sku.name, log.live.size]).toEqual([fastest, 0]);
      expect(tuned.run({ x: counting(16), out: counting(32).slice(0, 0, 32, 2) }).readSync()[15]).toBe(30);
    },
  );
});
