// The GPU bundle's steps, on a simulator with planted faults. test/extra runs the archive itself.
import { cuda, type CudaDriver } from '@warpweft/backend-cuda';
import { simulatedDriver } from '@warpweft/ptx-sim';
import { expect, test } from 'vitest';

import { verdictOf } from '../src/gpu-bundle/findings.js';
import { STEPS } from '../src/gpu-bundle/steps.js';
import { compareWholeResults } from '../src/gpu-bundle/whole-results.js';
import { parseOptions } from '../src/node/options.js';

type Context = Awaited<ReturnType<CudaDriver['open']>>;
type Fault = (launch: () => void, write: (element: number, value: number) => void) => void;

const product = { dtype: 'float32', sizes: [3, 5, 4] } as const;

/** The lines of the comparison, where `fault` takes the place of one launch: the third run of the second layout. */
async function compareWith(fault: Fault) {
  const context: Context = await simulatedDriver({ arch: 'sm_75' }).open(0);
  const load = context.load.bind(context);
  let launches = 0;
  context.load = async (image) => {
    const kernel = await load(image);
    return {
      launch(grid, parameters) {
        const out = new BigUint64Array(parameters.buffer, 0, 3)[2];
        const write = (element: number, value: number) =>
          context.upload(out + BigInt(4 * element), new Uint8Array(Float32Array.of(value).buffer));
        if (++launches === 4 + 3) fault(() => kernel.launch(grid, parameters), write);
        else kernel.launch(grid, parameters);
      },
    };
  };
  const lines: string[] = [];
  const device = await cuda({ driver: { open: async () => context } });
  await compareWholeResults(device, [product], { runs: 3, milliseconds: 0 }, (line) => lines.push(line));
  return lines;
}

test.each<[string, Fault, string]>([
  ['too large an element', (launch, write) => (launch(), write(13, 99)), '[2, 3] was 99'],
  ['too small an element', (launch, write) => (launch(), write(6, -99)), '[1, 1] was -99'],
  ['a NaN', (launch, write) => (launch(), write(14, NaN)), '[2, 4] was NaN'],
  ['an unwritten result', () => undefined, '[0, 0] was 1073741824'],
])('whole results show %s in one run of many', async (_, fault, message) => {
  const [first, second, ...rest] = await compareWith(fault);
  expect(second).toMatch(/^FAIL float32 3×5×4 NT/);
  expect(second).toContain(message);
  expect([first, ...rest]).toEqual(Array(3).fill(expect.stringContaining('4 runs were exact')));
});

test('every benchmark of the bundle names cases that exist', () => {
  for (const { backend, job } of STEPS) {
    if (job.kind === 'benchmark') expect(parseOptions([...job.args, '--device', backend]).suites).not.toEqual([]);
  }
});

test('a fault counts though its step then hangs, and so does a case that stalls in the time left over', () => {
  const clean = { unfinished: [], conformance: [], steps: [] };
  const step = { title: 'A', output: 'right\nFAIL wrong\n', seconds: 60, answer: { status: 'out of time' } } as const;
  const deeper = { backend: 'cuda', effort: 'light', total: 9, passed: 1, failures: [], interrupted: ['a'] };
  expect(verdictOf({ ...clean, unfinished: ['A'], steps: [step] })).toBe('failed');
  expect(verdictOf({ ...clean, conformance: [{ ...deeper, stalled: [] }] })).toBe('passed');
  expect(verdictOf({ ...clean, conformance: [{ ...deeper, stalled: ['b'] }] })).toBe('incomplete');
});
