// What Node can tell of the processor: its name, and how many threads to use when the caller does not say.
import { readFileSync } from 'node:fs';
import { availableParallelism, cpus } from 'node:os';

import { loadAddon } from './addon.js';

type ReadFile = (path: string) => string | undefined;

function readIfPresent(path: string): string | undefined {
  try {
    return readFileSync(path, 'utf8').trim();
  } catch {
    return undefined;
  }
}

/** The cores' worth of time that the tightest of this process's control groups allows, in version 1 or 2. */
function cpuQuota(read: ReadFile): number {
  let cores = Infinity;
  for (const line of read('/proc/self/cgroup')?.split('\n') ?? []) {
    const [, controllers, ...path] = line.split(':');
    if (controllers !== '' && !controllers?.split(',').includes('cpu')) continue;
    const steps = path.join(':').split('/').filter(Boolean);
    for (let depth = 0; depth <= steps.length; depth++) {
      const group = ['/sys/fs/cgroup', ...(controllers ? [controllers] : []), ...steps.slice(0, depth)].join('/');
      const limit = controllers
        ? [read(`${group}/cpu.cfs_quota_us`), read(`${group}/cpu.cfs_period_us`)]
        : read(`${group}/cpu.max`)?.split(' ');
      const share = Number(limit?.[0]) / Number(limit?.[1]);
      if (share > 0) cores = Math.min(cores, share);
    }
  }
  return cores;
}

/** The physical cores behind the processors that this process may run on. Hyperthreads share their multipliers. */
function physicalCores(read: ReadFile): number {
  const allowed = /^Cpus_allowed_list:\s*(\S+)/m.exec(read('/proc/self/status') ?? '')?.[1];
  const cores = new Set<string>();
  for (const range of allowed?.split(',') ?? []) {
    const [first, last = first] = range.split('-').map(Number);
    for (let cpu = first; cpu <= last; cpu++) {
      cores.add(read(`/sys/devices/system/cpu/cpu${cpu}/topology/thread_siblings_list`) ?? String(cpu));
    }
  }
  return cores.size || Infinity;
}

/** Linux tells of its cores in files. Other systems have to be asked through the addon, if there is one. */
function usableProcessors(): number {
  try {
    return Math.min(availableParallelism(), (process.platform !== 'linux' && loadAddon().performanceCores) || Infinity);
  } catch {
    return availableParallelism();
  }
}

export function defaultThreads(processors = usableProcessors(), read: ReadFile = readIfPresent): number {
  return Math.max(Math.min(processors, physicalCores(read), Math.floor(cpuQuota(read))), 1);
}

export function processorName(): string {
  return cpus().at(0)?.model.trim() || process.arch;
}
