import type { Port, Reply } from '../threads/protocol.js';
import type { Host, Thread } from './host.js';

interface WebWorker extends Port<Reply, unknown> {
  onerror: ((event: { message?: string }) => void) | null;
  terminate(): void;
}

interface WebGlobals {
  readonly crossOriginIsolated?: boolean;
  readonly navigator?: { readonly hardwareConcurrency?: number };
  readonly Worker: new (url: string, options: { name: string }) => WebWorker;
  readonly MessageChannel: new () => Record<'port1' | 'port2', Port<null, null> & { close(): void }>;
}

const web = globalThis as unknown as WebGlobals;

function spawn(serve: string): Thread {
  const url = URL.createObjectURL(new Blob([`(${serve})(self)`], { type: 'text/javascript' }));
  const worker = new web.Worker(url, { name: 'warpweft' });
  return {
    post: (message, transfer) => worker.postMessage(message, transfer ?? []),
    listen(onReply, onFailure) {
      worker.onmessage = ({ data }) => onReply(data);
      // A worker that the page's policy forbids fails without a message.
      worker.onerror = ({ message }) =>
        onFailure(new Error(message || 'the Content-Security-Policy needs worker-src blob:'));
    },
    keepAlive: () => undefined,
    terminate() {
      worker.terminate();
      URL.revokeObjectURL(url);
    },
  };
}

export const host: Host = {
  alwaysShares: false,
  processorName: () => 'WebAssembly',
  defaultThreads() {
    // A browser counts hyperthreads and efficiency cores, which all but the smallest processors have.
    const processors = web.navigator?.hardwareConcurrency ?? 1;
    return Math.max(Math.min(processors, 4), Math.floor(processors / 2));
  },
  sharingProblem: () =>
    web.crossOriginIsolated === false || typeof SharedArrayBuffer === 'undefined'
      ? 'the page is not cross-origin isolated, which takes the COOP and COEP headers'
      : undefined,
  spawn,
  defer(callback) {
    // Unlike a timer, a message is neither held back for 4 ms nor throttled in a hidden tab.
    const { port1, port2 } = new web.MessageChannel();
    port1.onmessage = () => {
      port1.close();
      callback();
    };
    port2.postMessage(null);
  },
};
