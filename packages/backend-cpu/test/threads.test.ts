import { existsSync, readdirSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { matmul, planMatmul } from '@warpweft/gemm';
import { describe, expect, test } from 'vitest';

import { cpu, type CpuOptions } from '../dist/index.js';
import { defaultThreads } from '../dist/native/threads.js';
import { collectGarbage } from './support/spy.js';

const PATIENCE = { timeout: 60_000 };

describe('the default number of threads, on 16 processors', () => {
  const group = '/sys/fs/cgroup';
  const siblings = (cpu: number) => `/sys/devices/system/cpu/cpu${cpu}/topology/thread_siblings_list`;

  test.each<[string, number, Record<string, string>]>([
    ['no /proc', 16, {}],
    ['no limit', 16, { '/proc/self/cgroup': '0::/', [`${group}/cpu.max`]: 'max 100000' }],
    ['a limit of 2.5 cores', 2, { '/proc/self/cgroup': '0::/', [`${group}/cpu.max`]: '250000 100000' }],
    ['a limit of half a core', 1, { '/proc/self/cgroup': '0::/', [`${group}/cpu.max`]: '50000 100000' }],
    ['a limit above the processors', 16, { '/proc/self/cgroup': '0::/', [`${group}/cpu.max`]: '6400000 100000' }],
    [
      "a parent's tighter limit",
      3,
      {
        '/proc/self/cgroup': '0::/pod/app',
        [`${group}/pod/cpu.max`]: '300000 100000',
        [`${group}/pod/app/cpu.max`]: '800000 100000',
      },
    ],
    [
      'colons in the name of the group',
      4,
      {
        '/proc/self/cgroup': '0::/pod.slice:containerd:1f',
        [`${group}/pod.slice:containerd:1f/cpu.max`]: '400000 100000',
      },
    ],
    [
      "version 1, with the container's group mounted as the root",
      6,
      {
        '/proc/self/cgroup': '5:cpuset:/docker/1f\n4:cpu,cpuacct:/docker/1f',
        [`${group}/cpu,cpuacct/cpu.cfs_quota_us`]: '300000',
        [`${group}/cpu,cpuacct/cpu.cfs_period_us`]: '50000',
      },
    ],
    [
      'version 1, without a limit',
      16,
      {
        '/proc/self/cgroup': '4:cpu:/',
        [`${group}/cpu/cpu.cfs_quota_us`]: '-1',
        [`${group}/cpu/cpu.cfs_period_us`]: '100000',
      },
    ],
    ['an affinity mask', 5, { '/proc/self/status': 'Name:\tnode\nCpus_allowed_list:\t0-3,9' }],
    [
      'hyperthreads',
      2,
      {
        '/proc/self/status': 'Cpus_allowed_list:\t0-1,8',
        [siblings(0)]: '0,8',
        [siblings(1)]: '1,9',
        [siblings(8)]: '0,8',
      },
    ],
  ])('with %s is %i', (_, threads, files) => {
    expect(defaultThreads(16, (path) => files[path])).toBe(threads);
  });
});

describe('a product of few rows gives each thread several tasks', () => {
  const [threads, k, n] = [4, 2048, 2048];

  async function planned(isTransposed: boolean) {
    const device = await cpu({ threads });
    const a = device.tensor(
      Float32Array.from({ length: k }, (_, index) => index % 5),
      { shape: [1, k] },
    );
    const ones = device.tensor([1]).broadcastTo([k, n]).copy();
    const operands = { a, b: isTransposed ? ones.transpose() : ones };
    const plan = planMatmul(device, operands);
    expect(new Set(await plan.run(operands).read())).toEqual(new Set([4093]));
    await device.close();
    return plan;
  }

  test('as parts of k, each with its own sums, where b is [k, n]', async () => {
    const { sku, workspaceBytes } = await planned(false);
    expect(sku.name).toMatch(/^stream_splitk/);
    expect(workspaceBytes / (4 * n)).toBeGreaterThanOrEqual(3 * threads);
  });

  test('as columns, where b is [n, k]', async () => {
    expect(n / (await planned(true)).sku.tile!.blockN).toBeGreaterThanOrEqual(3 * threads);
  });
});

async function openBusyDevice(options: CpuOptions) {
  const device = await cpu(options);
  const a = device.zeros([256, 256]);
  await matmul(a, a).read();
  return device;
}

describe.each([false, true])('the pool (background: %s)', (background) => {
  test('sleeps when idle, and wakes again', async () => {
    const device = await openBusyDevice({ threads: 2, background });
    async function microsecondsUsedAsleep() {
      const before = process.cpuUsage();
      await sleep(200);
      const { user, system } = process.cpuUsage(before);
      return user + system;
    }
    await expect.poll(microsecondsUsedAsleep, PATIENCE).toBeLessThan(10_000);

    const ones = device.tensor([1]).broadcastTo([256, 256]);
    expect(new Set(await matmul(ones, ones).read())).toEqual(new Set([256]));
    await device.close();
  });

  describe.runIf(existsSync('/proc/self/task'))('has as many threads as asked for', () => {
    const threadsSince = (known: string[]) => readdirSync('/proc/self/task').filter((id) => !known.includes(id));

    test('until it is closed', async () => {
      const known = threadsSince([]);
      const device = await openBusyDevice({ threads: 4, background });
      expect(threadsSince(known)).toHaveLength(background ? 4 : 3);
      await device.close();
      await expect.poll(() => threadsSince(known), PATIENCE).toEqual([]);
    });

    test('until it is collected', async () => {
      const known = threadsSince([]);
      await openBusyDevice({ threads: 4, background }).then(() => {});
      await expect.poll(() => collectGarbage().then(() => threadsSince(known)), PATIENCE).toEqual([]);
    });
  });
});
