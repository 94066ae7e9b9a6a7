// What a worker runs. The build bundles it into the string that source.js exports, so that no bundler can lose it.
import { Library } from '../kernels/library.js';
import { faultOf, moveBytes, PreparedJobs, type Order } from '../orders.js';
import { catchUp } from '../runtime.js';
import { ThreadPool } from './thread-pool.js';
import { DONE, HAS_FAILED, SLEEPERS, type Setup, type Port, type Reply, type Request } from './protocol.js';

export function serve(port: Port<unknown, Reply>): void {
  port.onmessage = ({ data }) => {
    const { memory, control, progress } = data as Setup;
    const pool = new ThreadPool(control, memory);
    const jobs = new PreparedJobs(new Library(memory));
    port.postMessage({});
    if (!progress) return pool.work(jobs);

    const carryOut = (order: Order): Uint8Array | undefined =>
      order.kind === 'run'
        ? void pool.lead(
            jobs.get(order.id, () => order.text),
            order,
          )
        : moveBytes(memory.buffer, order);
    let failure: Reply['failure'];
    port.onmessage = (event) => {
      const { order, memoryBytes, wantsReply } = event.data as Request;
      let bytes;
      try {
        catchUp(memory, memoryBytes);
        bytes = order && carryOut(order);
      } catch (error) {
        const { code, message } = faultOf(error);
        failure = { code, message };
        Atomics.store(progress, HAS_FAILED, 1);
      }
      Atomics.add(progress, DONE, 1);
      if (Atomics.load(progress, SLEEPERS) > 0) Atomics.notify(progress, DONE);
      if (!wantsReply) return;
      const isUnreported = Atomics.exchange(progress, HAS_FAILED, 0) === 1;
      port.postMessage(isUnreported ? { failure } : { bytes }, bytes && !isUnreported ? [bytes.buffer] : []);
    };
  };
}
