// The conformance suite at one effort, on several processes: most of its time is the driver compiling kernels.
import { availableParallelism } from 'node:os';

import { Child, type Answer } from './child.js';
import type { Reply, Request } from './conformance-worker.js';

export interface ConformanceRun {
  readonly backend: string;
  readonly effort: string;
  readonly total: number;
  passed: number;
  readonly failures: { readonly name: string; readonly reason: string }[];
  /** Under way when time ran out. */
  readonly interrupted: string[];
  /** The same, but for so long that they may have hung. */
  readonly stalled: string[];
}

interface Limits {
  readonly deadline: number;
  readonly stallMilliseconds: number;
  readonly processes: number;
}

const WORKER = new URL('conformance-worker.js', import.meta.url);

/** The GPU and the names of the cases. */
export function survey(request: Request, deadline: number): Promise<Answer<Reply>> {
  const child = new Child<Request, Reply>(WORKER);
  return child.ask(request, deadline).finally(() => child.finish());
}

export async function runCases(request: Request, names: readonly string[], limits: Limits): Promise<ConformanceRun> {
  const { backend, effort } = request;
  const { deadline, stallMilliseconds, processes } = limits;
  const run: ConformanceRun = {
    backend,
    effort,
    total: names.length,
    passed: 0,
    failures: [],
    interrupted: [],
    stalled: [],
  };
  const waiting = [...names.keys()];

  /** Gives whether a fresh process should follow. One that cannot open the GPU leaves the work to those that could. */
  const useProcess = async (child: Child<Request, Reply>): Promise<boolean> => {
    if ((await child.ask(request, deadline)).status !== 'done') return false;
    for (let position = waiting.shift(); position !== undefined; position = waiting.shift()) {
      const mayStall = deadline - performance.now() > stallMilliseconds;
      const answer = await child.ask({ ...request, position }, deadline);
      if (answer.status === 'out of time') (mayStall ? run.stalled : run.interrupted).push(names[position]);
      if (answer.status === 'failed') run.failures.push({ name: names[position], reason: answer.reason });
      if (answer.status !== 'done') return answer.status === 'failed';
      run.passed++;
    }
    return false;
  };
  const lane = async (): Promise<void> => {
    for (let goesOn = true; goesOn && waiting.length > 0;) {
      const child = new Child<Request, Reply>(WORKER);
      goesOn = await useProcess(child).finally(() => child.finish());
    }
  };
  await Promise.all(Array.from({ length: Math.min(availableParallelism(), processes, names.length) }, lane));
  return run;
}
