import { setImmediate } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { describe, expect, test } from 'vitest';

import { add, type Tensor } from '../src/index.js';
import { coded, hostDevice } from './host-backend.js';

setFlagsFromString('--expose-gc');
const gc = runInNewContext('gc') as () => void;

async function collectUntil(isDone: () => boolean): Promise<void> {
  for (let round = 0; round < 10 && !isDone(); round++) {
    await setImmediate();
    gc();
    await setImmediate();
  }
}

const isLive = (tensor: Tensor) => !String(tensor).includes('disposed');

describe('dispose', () => {
  test('of a tensor frees its storage and ends its views', async () => {
    const { device, log, counting } = hostDevice();
    const tensor = counting(2, 2);
    const view = tensor.transpose();
    expect(device.memory()).toEqual({ liveBytes: 16, pooledBytes: 0, derivedBytes: 0 });
    tensor.dispose();
    tensor[Symbol.dispose]();
    expect([device.memory().liveBytes, log.live.size]).toEqual([0, 0]);
    for (const use of [
      () => tensor.copy(),
      () => view.slice(0, 1),
      () => view.write([1, 2, 3, 4]),
      () => add(counting(1), view),
    ]) {
      expect(use).toThrow(coded('DISPOSED'));
    }
    await expect(view.read()).rejects.toThrow(/is a view of a tensor that was disposed/);
  });

  test('of a view ends only that view', () => {
    const tensor = hostDevice().counting(2, 2);
    const view = tensor.transpose();
    const derived = view.slice(0, 1);
    view.dispose();
    expect([tensor, view, derived].map(isLive)).toEqual([true, false, true]);
  });

  test('happens to what a strided read or write, or a failed call, needed meanwhile', async () => {
    const { log, counting } = hostDevice();
    const view = counting(2, 2).transpose();
    view.write(await view.read());
    expect(log.live.size).toBe(1);
    const failing = hostDevice({ upload: () => expect.unreachable() });
    expect(() => failing.counting(4)).toThrow();
    expect([failing.log.live.size, failing.device.memory().liveBytes]).toEqual([0, 0]);
  });

  test('keeps count through more tensors than it keeps accounts for', () => {
    for (const garbageCollected of [false, true]) {
      const { device, log } = hostDevice({ garbageCollected, free: (buffer) => void log.live.delete(buffer) });
      for (let round = 0; round < 2; round++) {
        const tensors = Array.from({ length: 5000 }, () => device.zeros([1]));
        expect(device.memory().liveBytes).toBe(20000);
        for (const tensor of tensors) tensor.dispose();
        expect([device.memory().liveBytes, log.live.size]).toEqual([0, 0]);
      }
    }
  });
});

describe('scope', () => {
  test('frees what it made, but for what it returns', () => {
    const { device, log, counting } = hostDevice();
    const outside = counting(1);
    const result = device.scope(() => {
      const lost = add(outside, outside);
      return {
        lost: () => lost,
        outside,
        list: [counting(1), { deep: counting(1) }] as const,
        map: new Map([[1, counting(1)]]),
      };
    });
    expect([result.lost(), outside, result.list[0], result.list[1].deep, result.map.get(1)!].map(isLive)).toEqual([
      false,
      true,
      true,
      true,
      true,
    ]);
    expect(log.live.size).toBe(4);
  });

  test('lets returned views keep their storage, until the last is disposed', () => {
    const { device, log, counting } = hostDevice();
    const [top, bottom] = device.scope(() => {
      const tensor = counting(2, 2);
      return [tensor.slice(0, 0, 1), tensor.slice(0, 1)];
    });
    top.dispose();
    expect([...bottom.readSync()]).toEqual([2, 3]);
    bottom.dispose();
    expect(log.live.size).toBe(0);
  });

  test('does not make a view of an outside tensor its owner', () => {
    const { device, counting } = hostDevice();
    const outside = counting(2, 2);
    device.scope(() => outside.transpose()).dispose();
    expect(isLive(outside)).toBe(true);
  });

  test('hands what an inner scope returns to the outer', () => {
    const { device, log, counting } = hostDevice();
    const kept = device.scope(() => {
      device.scope(() => counting(3));
      return device.scope(() => counting(2, 2).transpose()).slice(0, 1);
    });
    expect([[...kept.readSync()], log.live.size]).toEqual([[1, 3], 1]);
  });

  test('cleans up after an exception, and refuses a promise', () => {
    const { device, log, counting } = hostDevice();
    expect(() => device.scope(() => counting(2).squeeze(0))).toThrow(coded('SHAPE_MISMATCH'));
    expect(() => device.scope(async () => counting(2))).toThrow(coded('INVALID_ARGUMENT'));
    expect(() => device.scope(() => counting(2).read())).toThrow(coded('INVALID_ARGUMENT'));
    expect(() => device.scope(1 as never)).toThrow(coded('INVALID_ARGUMENT'));
    expect([log.live.size, isLive(counting(1))]).toEqual([0, true]);
  });
});

describe('keep', () => {
  test('lets a tensor outlive every open scope', () => {
    const { device, counting } = hostDevice();
    let kept!: Tensor;
    device.scope(() => device.scope(() => void (kept = device.keep(add(counting(2), counting(2))))));
    expect([[...kept.readSync()], device.memory().liveBytes]).toEqual([[0, 2], 8]);
    kept.dispose();
    expect(device.memory().liveBytes).toBe(0);
  });

  test('makes a view the owner of a base that an outer scope disposes', () => {
    const { device, counting } = hostDevice();
    let kept!: Tensor;
    device.scope(() => {
      const base = counting(4);
      device.scope(() => void (kept = device.keep(base.slice(0, 2))));
    });
    expect([...kept.readSync()]).toEqual([2, 3]);
    kept.dispose();
    expect(device.memory().liveBytes).toBe(0);
  });

  test('leaves a tensor from outside the owner of its views', () => {
    const { device, counting } = hostDevice();
    const base = counting(4);
    const kept = device.scope(() => device.keep(base.slice(0, 2)));
    base.dispose();
    expect(() => kept.readSync()).toThrow(coded('DISPOSED'));
  });

  test('takes only a live tensor of its device', () => {
    const { device, counting } = hostDevice();
    const gone = device.scope(() => counting(1));
    gone.dispose();
    expect(() => device.keep(gone)).toThrow(coded('DISPOSED'));
    expect(() => device.keep(hostDevice().counting(1))).toThrow(coded('DEVICE_MISMATCH'));
    expect(() => device.keep([1] as never)).toThrow(coded('INVALID_ARGUMENT'));
  });
});

test('`await using` finds its symbol where the runtime has no Symbol.asyncDispose', async () => {
  const { device, log } = hostDevice();
  await Reflect.get(device, Symbol.for('Symbol.asyncDispose')).call(device);
  expect(log.closes).toBe(1);
});

describe('garbage collection', () => {
  test('frees what was never disposed, but not while a view lives', async () => {
    const { device, log, counting } = hostDevice();
    const disposed = counting(7);
    disposed.dispose(); // Its account goes to the next tensor, which it must not keep alive.
    const view = (() => add(counting(2, 2), counting(2, 2)).transpose())();
    await collectUntil(() => log.live.size === 1);
    expect([log.live.size, device.memory().liveBytes, isLive(disposed)]).toEqual([1, 16, false]);
    expect([...view.readSync()]).toEqual([0, 4, 2, 6]);
  });

  test('is left to take self-freeing buffers, which the device does not hold', async () => {
    const buffers: WeakRef<Uint8Array>[] = [];
    const allocate = (byteLength: number) => {
      const buffer = new Uint8Array(byteLength);
      buffers.push(new WeakRef(buffer));
      return buffer;
    };
    const { device } = hostDevice({ garbageCollected: true, allocate, free: () => expect.unreachable() });
    (() => Array.from({ length: 5000 }, () => device.zeros([1])))();
    await collectUntil(() => device.memory().liveBytes === 0);
    expect([device.memory().liveBytes, buffers.filter((buffer) => buffer.deref()).length]).toEqual([0, 0]);
  });
});

test('close frees everything once, and ends the device and its tensors', async () => {
  const { device, log, counting } = hostDevice();
  const [tensor, earlier] = [counting(2), counting(2)];
  earlier.dispose();
  await Promise.all([device.close(), device[Symbol.asyncDispose]()]);
  tensor.dispose();
  expect([log.live.size, log.closes, device.memory().liveBytes]).toEqual([0, 1, 0]);
  for (const use of [
    () => counting(1),
    () => device.zeros([1]),
    () => device.scope(() => 0),
    () => add(tensor, tensor),
  ]) {
    expect(use).toThrow(coded('DISPOSED'));
  }
  await expect(device.synchronize()).rejects.toThrow(/the device is closed/);
  await expect(hostDevice().counting(1).to(device)).rejects.toThrow(coded('DISPOSED'));
});
