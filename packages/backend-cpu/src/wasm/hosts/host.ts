// What differs between Node and a browser. The package's `#host` import picks one, so neither pulls in the other's code.
import type { Setup, Reply, Request } from '../threads/protocol.js';

export interface Thread {
  post(message: Setup | Request, transfer?: ArrayBuffer[]): void;
  /** Replaces the listeners. After a failure, the thread is gone. */
  listen(onReply: (reply: Reply) => void, onFailure: (error: Error) => void): void;
  /** Whether the process has to wait for it. At first, it does. */
  keepAlive(keeps: boolean): void;
  terminate(): void;
}

export interface Host {
  /**
   * Whether even one thread takes a shared memory, whose growth leaves the views on it whole. Such a memory is reserved
   * at its largest from the start, which iOS is reported to refuse.
   */
  readonly alwaysShares: boolean;
  processorName(): string;
  defaultThreads(): number;
  /** Why threads cannot share memory, if they cannot. */
  sharingProblem(): string | undefined;
  /** Starts a thread that calls the value of the expression `serve` with its port. */
  spawn(serve: string): Thread;
  /** Calls back as soon as the event loop has had a turn. */
  defer(callback: () => void): void;
}
