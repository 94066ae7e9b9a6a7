// A library in another process, as a contestant.
import type { Contestant, Way } from '../../race/contestant.js';
import { define } from '../../workloads/workload.js';
import type { Exchange } from './exchange.js';
import { PeerProcess, type Command } from './peer-process.js';

/** Resolves, with the process paused, once the library is loaded. */
export async function startRemote(name: string, command: Command, exchange: Exchange): Promise<Contestant> {
  let child = new PeerProcess(command);
  const description = await child.request('describe', {}).catch(async (error: unknown) => {
    await child.close();
    throw error;
  });
  child.pause();

  const wayNamed = (way: string): Way => ({
    name: way,
    async result() {
      await child.request('result', { way, path: exchange.resultPath });
      return exchange.takeResult();
    },
    time: (calls, batches) => child.request('time', { way, calls, batches }),
  });

  return {
    name,
    description,
    async load(workload, operands) {
      const files = exchange.offer(operands);
      return (await child.request('load', { workload, files, outShape: define(workload).out })).map(wayNamed);
    },
    async unload() {
      try {
        await child.request('unload', {});
      } catch {
        // The library crashed on this workload, which its outcome says. It gets a new process for the next.
        await child.close();
        child = new PeerProcess(command);
        await child.request('describe', {});
      }
    },
    close: () => child.close(),
    resume: () => child.resume(),
    pause: () => child.pause(),
  };
}
