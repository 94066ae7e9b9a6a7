import { afterEach, describe, expect, test, vi } from 'vitest';

import { only } from '../conformance.mjs';

const named = (names) => names.map((name) => ({ name }));
const namesOf = (cases) => cases.map(({ name }) => name);

describe('only', () => {
  const cases = named(['add/int8', 'add/uint8', 'conv/edges/int8', 'conv/reuse', 'convGrad/reuse', 'vectors/[2] + 1']);

  test.each([
    [[], namesOf(cases)],
    [['conv'], ['conv/edges/int8', 'conv/reuse']],
    [
      ['*/reuse', 'add/{,u}int8'],
      ['add/int8', 'add/uint8', 'conv/reuse', 'convGrad/reuse'],
    ],
    [['conv*', '!*/reuse'], ['conv/edges/int8']],
    [['!{add,conv*}'], ['vectors/[2] + 1']],
    [['vectors/[2] + 1'], ['vectors/[2] + 1']],
  ])('%j keeps %j', (patterns, names) => expect(namesOf(only(cases, patterns))).toEqual(names));

  test.each([
    [['conv/{reuse,edges}/int8'], 'matches conv/reuse/int8'],
    [['add', 'sub'], 'matches sub'],
    [['ad'], 'matches ad'],
    [['!{add,{sub,conv}}'], 'matches sub'],
    [['add', '!add'], 'is left'],
  ])('refuses %j', (patterns, cause) => expect(() => only(cases, patterns)).toThrow(cause));
});

describe('gpuCases', () => {
  afterEach(() => void vi.unstubAllEnvs());
  const KERNELS = ['direct', 'tiled_8x8', 'tiled_4x4', 'tiled_2x2', 'tiled_8x8_splitk'];

  /** Runs a suite whose cases force what `pick` takes of the candidates, and gives the kernels that each one ran. */
  async function runSuite(full, pick = (candidates) => candidates) {
    vi.stubEnv('WARPWEFT_FULL', full).resetModules();
    const { gpuCases } = await import('../conformance.mjs');
    const ran = {};
    class Backend {
      plan(name = 'direct') {
        return { name, candidates: KERNELS, run: () => name };
      }
    }
    const caseOf = (name) => ({
      name,
      run: (device) => (ran[name] = pick(device.plan().candidates).map((sku) => device.plan(sku).run())),
    });
    const casesAt = (effort) => (effort === 'smoke' ? ['edges'] : ['edges', 'large']).map(caseOf);
    for (const { run } of gpuCases(Backend, casesAt)) await run(new Backend());
    return ran;
  }

  const oneOfEach = ['direct', 'tiled_4x4', 'tiled_8x8_splitk'];

  test.each([
    ['', { edges: oneOfEach }],
    ['1', { edges: KERNELS, large: oneOfEach }],
  ])('with WARPWEFT_FULL=%j', async (full, ran) => expect(await runSuite(full)).toEqual(ran));

  test('fails if a family is offered and never runs', async () => {
    await expect(runSuite('', (candidates) => candidates.slice(0, -1))).rejects.toThrow(/of tiled splitk$/);
    await expect(runSuite('', () => [])).rejects.toThrow('no kernel has run');
  });
});
