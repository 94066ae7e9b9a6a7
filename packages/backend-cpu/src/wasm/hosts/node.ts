import { Worker } from 'node:worker_threads';

import { defaultThreads, processorName } from '../../native/threads.js';
import type { Host, Thread } from './host.js';

/** A worker keeps little. Under the default limits, V8 lets each pile up tens of megabytes of garbage. */
const resourceLimits = { maxYoungGenerationSizeMb: 3, maxOldGenerationSizeMb: 256 };

function spawn(serve: string): Thread {
  // The process's own flags, such as --input-type and --import, are not meant for this script.
  const script = `import('node:worker_threads').then(({ parentPort }) => (${serve})(parentPort))`;
  const worker = new Worker(script, { eval: true, execArgv: [], env: {}, name: 'warpweft', resourceLimits });
  let listeners: Parameters<Thread['listen']> | undefined;
  worker.on('message', (reply: object) => listeners?.[0](reply));
  worker.on('error', (error) => listeners?.[1](error));
  return {
    post: (message, transfer) => worker.postMessage(message, transfer),
    listen: (...given) => void (listeners = given),
    keepAlive: (keeps) => (keeps ? worker.ref() : worker.unref()),
    terminate: () => void worker.terminate(),
  };
}

export const host: Host = {
  alwaysShares: true,
  processorName,
  defaultThreads: () => defaultThreads(),
  sharingProblem: () => undefined,
  spawn,
  defer: (callback) => void setImmediate(callback),
};
