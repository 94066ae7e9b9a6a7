// The contestants here multiply for real, but their clocks are simulated, so no test depends on the machine's speed.
import { decode, encode } from '@warpweft/dtype';
import { expect, test } from 'vitest';

import type { Contestant } from '../src/race/contestant.js';
import { PACES, race } from '../src/race/race.js';
import { parseWorkload } from '../src/workloads/parse.js';

interface Behaviour {
  /** Seconds per call, given how many times it has been timed before. */
  seconds: number | ((asked: number) => number);
  isWrong?: boolean;
}

const dot = parseWorkload('matmul:1x2x1');

function simulated(name: string, ways: Record<string, Behaviour>, log: string[] = []): Contestant {
  return {
    name,
    description: 'simulated',
    async load(_, { input, weight }) {
      const [a, b] = [input, weight].map(({ bytes }) => decode(bytes, 'float32'));
      return Object.entries(ways).map(([way, { seconds, isWrong }]) => {
        let asked = 0;
        return {
          name: way,
          result: async () => encode([a[0] * b[0] + (isWrong ? 0 : a[1] * b[1])], 'float32'),
          async time(calls, batches) {
            log.push(`time ${name} ${way}`);
            return Array(batches).fill(calls * (typeof seconds === 'number' ? seconds : seconds(asked++)));
          },
        };
      });
    },
    unload: async () => void log.push(`unload ${name}`),
    close: async () => undefined,
    resume: () => log.push(`resume ${name}`),
    pause: () => log.push(`pause ${name}`),
  };
}

const run = (ours: Contestant, ...peers: Contestant[]) => race(dot, { ours, peers }, PACES.quick);
const steady = simulated('ours', { kernel: { seconds: 1e-3 } });

test('a peer counts by its fastest right way, and a wrong way is never timed', async () => {
  const log: string[] = [];
  const ways = { slow: { seconds: 3e-7 }, cheat: { seconds: 1e-9, isWrong: true }, fast: { seconds: 2e-7 } };
  const { peers } = await run(steady, simulated('peer', ways, log));
  expect(peers[0]).toMatchObject({ status: 'timed', way: 'fast', seconds: expect.closeTo(2e-7, 12) });
  expect(peers[0].ways.map(({ status }) => status)).toEqual(['timed', 'wrong', 'timed']);
  expect(log).not.toContain('time peer cheat');
});

test('peers that are wrong, lack the operation or break are told apart', async () => {
  const broken = { ...simulated('broken', {}), load: () => Promise.reject(new Error('crashed')) };
  const wrong = simulated('wrong', { only: { seconds: 1e-3, isWrong: true } });
  const { peers } = await run(steady, wrong, simulated('lacking', {}), broken);
  expect(peers).toMatchObject([
    { status: 'wrong' },
    { status: 'unsupported' },
    { status: 'failed', reason: 'crashed' },
  ]);
});

test('one wrong kernel of ours is not made up for by a right one', async () => {
  const { ours } = await run(simulated('ours', { good: { seconds: 1e-3 }, bad: { seconds: 1, isWrong: true } }));
  expect(ours).toMatchObject({ status: 'wrong', way: 'bad' });
});

test('rounds interleave, and only the contestant whose turn it is is awake', async () => {
  const log: string[] = [];
  await run(simulated('a', { way: { seconds: 1e-3 } }, log), simulated('b', { way: { seconds: 1e-3 } }, log));
  let awake: string | undefined;
  for (const [event, name] of log.map((entry) => entry.split(' '))) {
    expect(awake).toBe(event === 'resume' ? undefined : name);
    awake = event === 'pause' ? undefined : name;
  }
  const timed = log.filter((entry) => entry.startsWith('time')).map((entry) => entry.split(' ')[1]);
  expect(timed.filter((name, index) => name !== timed[index - 1]).join('')).toBe('ab'.repeat(PACES.quick.rounds));
});

test('a peer that is disturbed in its first rounds still gets its true time', async () => {
  const unlucky = simulated('unlucky', { way: { seconds: (asked) => (asked < 2 ? 5e-2 : 5e-4) } });
  const { peers } = await run(steady, simulated('lucky', { way: { seconds: 1e-3 } }), unlucky);
  expect(peers[1]).toMatchObject({ seconds: expect.closeTo(5e-4, 9) });
});

test('a way that is long and hopeless is timed once', async () => {
  const log: string[] = [];
  await run(steady, simulated('peer', { fast: { seconds: 1e-3 }, slow: { seconds: 2 } }, log));
  expect(log.filter((entry) => entry === 'time peer slow')).toHaveLength(1);
});

test('a batch that a coarse clock misses does not count as the fastest', async () => {
  const { ours } = await run(simulated('ours', { kernel: { seconds: (asked) => (asked % 2 ? 0 : 1e-3) } }));
  expect(ours).toMatchObject({ status: 'timed', seconds: expect.closeTo(1e-3, 9) });
});

test('the baseline is timed in every round, however far behind, and is no peer', async () => {
  const log: string[] = [];
  const field = { ours: steady, baseline: simulated('one', { kernel: { seconds: 1 } }, log), peers: [steady] };
  const { baseline, peers } = await race(dot, field, PACES.quick);
  expect([baseline, ...peers]).toMatchObject([{ contestant: 'one', seconds: 1 }, { contestant: 'ours' }]);
  expect(log.filter((line) => line.startsWith('time'))).toHaveLength(PACES.quick.rounds);
});
