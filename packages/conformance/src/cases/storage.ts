// Storing values, the order in which calls take effect, and the rules of memory.
import { byteWidth, decode, dtypes } from '@warpweft/dtype';
import { matmul } from '@warpweft/gemm';
import { add, type Tensor } from '@warpweft/tensor';

import { referenceDevice } from '../device/reference-device.js';
import { expectBytes, expectEqual, expectError, expectTrue, expectValues, isAccepted } from '../harness/assertions.js';
import { group, type Check, type NamedCheck } from '../harness/case.js';
import { byEffort } from '../harness/effort.js';
import { randomArray } from '../harness/random.js';
import { toBytes } from '../reference/host-array.js';

const storage: Record<string, Check> = {
  async 'every-dtype'({ device, random }) {
    for (const dtype of dtypes) {
      for (const shape of [[], [0], [3], [5, 7], [1, 2, 1, 2, 1, 2, 1, 3]]) {
        const bytes = toBytes(randomArray(random, dtype, shape));
        const unaligned = Uint8Array.of(0, ...bytes).subarray(1);
        expectBytes(await device.fromBytes(unaligned, { shape, dtype }).readBytes(), bytes, `${dtype} from bytes`);
        expectBytes(
          await device.tensor(decode(bytes, dtype), { shape, dtype }).readBytes(),
          bytes,
          `${dtype} from values`,
        );
      }
    }
  },

  async 'zeros-in-reused-memory'({ device }) {
    for (const length of [1, 3, 100, 4099]) {
      device.tensor(new Uint8Array(length).fill(7)).dispose();
      await expectValues(device.zeros([length], { dtype: 'uint8' }), 0, `${length} zeros`);
    }
  },

  /** Neighbours share a word on a GPU. */
  async 'parts-of-a-word'({ device, random }) {
    for (const dtype of ['uint8', 'int16'] as const) {
      const [length, width] = [11, byteWidth(dtype)];
      const expected = random.bytes(length * width);
      const tensor = device.fromBytes(expected, { shape: [length], dtype });
      for (let start = 0; start < 5; start++) {
        for (const end of [start + 1, start + 2, start + 5, length]) {
          const fresh = random.bytes((end - start) * width);
          expected.set(fresh, start * width);
          tensor.slice(0, start, end).write(decode(fresh, dtype));
          expectBytes(await tensor.slice(0, start, end).readBytes(), fresh, `${dtype} from ${start} to ${end}`);
          expectBytes(await tensor.readBytes(), expected, `${dtype} around ${start} to ${end}`);
        }
      }
    }
  },

  async 'copies-in-and-out'({ device }) {
    const values = Float32Array.of(1, 2, 3);
    const tensor = device.tensor(values);
    values.fill(9);
    (await tensor.read()).fill(8);
    (await tensor.readBytes()).fill(7);
    await isAccepted('INVALID_ARGUMENT', () => expectEqual([...tensor.readSync()], [1, 2, 3], 'readSync()'));
    await expectValues(tensor, [1, 2, 3], 'the tensor');
  },

  async views({ device }) {
    const tensor = device.tensor(
      Array.from({ length: 24 }, (_, index) => index),
      { shape: [2, 3, 4] },
    );
    await expectValues(tensor.permute([2, 0, 1]).slice(0, -1).squeeze(0), [3, 7, 11, 15, 19, 23], 'a permuted slice');
    await expectValues(tensor.reshape([-1, 6]).slice(1, 1, 6, 4).slice(0, 2), [13, 17, 19, 23], 'a stepped slice');
    await expectValues(
      tensor.reshape([24]).slice(0, 5, 7).unsqueeze(1).broadcastTo([2, 2]),
      [5, 5, 6, 6],
      'a broadcast',
    );
    tensor.transpose().slice(0, 1).slice(1, 0, 1).write([-1, -2, -3]);
    await expectValues(tensor.slice(0, 1).slice(2, 0, 2), [-1, 13, -2, 17, -3, 21], 'the base of a written view');
  },

  async 'between-devices'({ device }) {
    const other = referenceDevice();
    const [here, there] = [device, other].map((each) => each.randn([3, 5], { seed: 7 }));
    expectBytes(await (await here.transpose().to(other)).readBytes(), await there.transpose().readBytes(), 'moved out');
    expectBytes(await (await there.to(device)).readBytes(), await here.readBytes(), 'moved in');
    await expectError('DEVICE_MISMATCH', 'operands on two devices', () => add(here, there));
    await other.close();
  },
};

const ordering: Record<string, Check> = {
  async 'reads-and-writes'({ device }) {
    const [values, twice] = [
      Float32Array.of(1, 2),
      device.tensor([
        [2, 0],
        [0, 2],
      ]),
    ];
    const x = device.tensor(values);
    const before = x.read();
    const first = matmul(x, twice);
    x.write(values.fill(5));
    values.fill(9);
    const second = matmul(x, twice);
    const early = second.read();
    second.write([0, 0]);
    expectEqual([...(await before), ...(await early)], [1, 2, 10, 10], 'what was read before the writes');
    await expectValues(first, [2, 4], 'the product before the write');
  },

  async 'disposal-after-the-call'({ device, profile }) {
    const results = Array.from({ length: byEffort(profile, 3, 20) }, (_, round) => {
      const [a, b] = [round, 1].map((value) => device.tensor(new Float32Array(81).fill(value), { shape: [9, 9] }));
      const product = matmul(a, b);
      const values = product.read();
      for (const tensor of [a, b, product]) tensor.dispose();
      return values;
    });
    const values = await Promise.all(results);
    values.forEach((product, round) =>
      expectTrue(
        product.every((value) => value === 9 * round),
        `product ${round} is its own`,
      ),
    );
  },

  async 'a-long-chain'({ device, profile }) {
    const steps = byEffort(profile, 5, 300, 2000);
    const shear = device.tensor(
      [
        [1, 1],
        [0, 1],
      ],
      { constant: true },
    );
    let [state, next] = [device.tensor([1, 0]), device.zeros([2])];
    for (let step = 0; step < steps; step++) [state, next] = [matmul(state, shear, { out: next }), state];
    await device.synchronize();
    await expectValues(state, [1, steps], 'the last state');
  },

  async 'blocks-of-one-tensor'({ device }) {
    const all = device.tensor([
      [1, 2, 5, 6, -1, -1],
      [3, 4, 7, 8, -1, -1],
    ]);
    matmul(all.slice(1, 0, 2), all.slice(1, 2, 4), { out: all.slice(1, 4) });
    all
      .slice(1, 4)
      .transpose()
      .copy({ out: all.slice(1, 0, 2) });
    await expectValues(all, [19, 43, 5, 6, 19, 22, 22, 50, 7, 8, 43, 50], 'the tensor');
  },
};

const memory: Record<string, Check> = {
  /** Nothing is awaited between the counts, so no finalizer can change them. */
  async 'live-bytes'({ device }) {
    const live = (): number => device.memory().liveBytes;
    const start = live();
    const tensor = device.zeros([10, 10]);
    tensor.transpose().dispose();
    expectEqual(live() - start, 400, 'what a tensor and a disposed view hold');
    const row = device.scope(() => matmul(matmul(tensor, tensor), tensor).slice(0, 9));
    expectEqual(live() - start, 800, 'what is held after a scope');
    const values = row.read();
    for (const each of [row, tensor]) each.dispose();
    expectEqual(live() - start, 0, 'what is held in the end');
    expectTrue(device.memory().pooledBytes >= 0, 'the pool is counted');
    expectEqual([...(await values)], new Array<number>(10).fill(0), 'the row that the scope returned');
  },

  async 'kept-past-scopes'({ device }) {
    const start = device.memory().liveBytes;
    const kept: Tensor[] = [];
    device.scope(() => {
      const x = device.tensor([1, 2, 3]);
      device.scope(() => void kept.push(device.keep(add(x, x)), add(x, x)));
    });
    expectEqual(device.memory().liveBytes - start, 12, 'what is held after both scopes');
    await expectValues(kept[0], [2, 4, 6], 'the kept tensor');
    await expectError('DISPOSED', 'reading the tensor that was not kept', () => kept[1].read());
    kept[0].dispose();
  },

  async 'disposed-tensors'({ device }) {
    const tensor = device.zeros([2, 2]);
    const view = tensor.transpose();
    tensor.dispose();
    await expectError('DISPOSED', 'reading a disposed tensor', () => tensor.read());
    await expectError('DISPOSED', 'multiplying by its view', () => matmul(view, view));
  },

  async 'too-large'({ device }) {
    const allocate = (): Promise<void> => (device.zeros([2 ** 24, 2 ** 22]), device.synchronize());
    const isRefused = async (): Promise<void> =>
      expectTrue(!(await isAccepted('LIMIT_EXCEEDED', allocate)), '256 TiB are refused');
    await isAccepted('OUT_OF_MEMORY', isRefused);
    await expectValues(device.tensor([1, 2]), [1, 2], 'the next tensor');
  },
};

export const storageCases: readonly NamedCheck[] = [
  ...group('storage', storage),
  ...group('ordering', ordering),
  ...group('memory', memory),
];
