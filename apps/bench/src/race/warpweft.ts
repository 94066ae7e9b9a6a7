// Warpweft as a contestant, on any device: the public functions, called as an application calls them, into `out`.
import { byteWidth } from '@warpweft/dtype';
import type { Device, Tensor } from '@warpweft/tensor';

import { sizeOf } from '../workloads/geometry.js';
import type { Invocation, KernelChoice, Tensors } from '../workloads/kind.js';
import type { Operands } from '../workloads/operands.js';
import { define, type Workload } from '../workloads/workload.js';
import { timeBatches, type Contestant, type Way } from './contestant.js';

function upload(device: Device, workload: Workload, operands: Operands): Tensors {
  const { inputs, out } = define(workload);
  const tensors = Object.entries(operands).map(([name, { bytes, shape, dtype }]): [string, Tensor] => [
    name,
    device.fromBytes(bytes, { shape, dtype, constant: !(name in inputs) }),
  ]);
  return { ...Object.fromEntries(tensors), out: device.zeros(out, { dtype: workload.outDType }) };
}

/** Sets every bit, which is NaN in every float dtype, so that an element that is never written fails the check. */
function poison(out: Tensor): void {
  const { device, shape, dtype } = out;
  const bytes = new Uint8Array(sizeOf(shape) * byteWidth(dtype)).fill(0xff);
  device.scope(() => void device.fromBytes(bytes, { shape, dtype }).copy({ out }));
}

function wayOf(op: string, { plan, call }: Invocation, out: Tensor): Way {
  return {
    name: plan?.sku.name ?? op,
    async result() {
      await plan?.ready();
      poison(out);
      await call();
      return out.readBytes();
    },
    time: (calls, batches) =>
      timeBatches(batches, async () => {
        for (let index = 0; index < calls; index++) {
          const pending = call();
          if (pending instanceof Promise) await pending;
        }
        await out.device.synchronize();
      }),
  };
}

function describe({ info }: Device): string {
  const { backend, name, ...details } = info;
  const settings = Object.entries(details).filter(([, value]) => ['string', 'number'].includes(typeof value));
  const caveat =
    'software' in info && info.software ? ' (a software adapter: no figure here says anything of a GPU)' : '';
  return [`${backend}: ${name}${caveat}`, ...settings.map(([key, value]) => `${key} ${String(value)}`)].join(', ');
}

/** Closing the contestant closes the device. */
export function warpweft(device: Device, choice: KernelChoice = {}): Contestant {
  const loaded: Pick<Invocation, 'dispose'>[] = [];
  return {
    name: 'Warpweft',
    description: describe(device),
    async load(workload, operands) {
      const tensors = device.scope(() => upload(device, workload, operands));
      loaded.push(...Object.values(tensors));
      const using = async (sku?: string): Promise<Invocation> => {
        const invocation = await define(workload).invoke(tensors, { ...choice, sku });
        loaded.push(invocation);
        return invocation;
      };
      const skus = choice.sku === 'all' ? ((await using()).plan?.candidates ?? [undefined]) : [choice.sku];
      return Promise.all(skus.map(async (sku) => wayOf(workload.op, await using(sku), tensors.out)));
    },
    async unload() {
      for (const held of loaded.splice(0)) held.dispose?.();
    },
    close: () => device.close(),
  };
}
