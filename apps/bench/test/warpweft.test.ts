import { cpu } from '@warpweft/backend-cpu';
import { dtypes } from '@warpweft/dtype';
import { afterAll, expect, test } from 'vitest';

import { race } from '../src/race/race.js';
import { warpweft } from '../src/race/warpweft.js';
import type { KernelChoice } from '../src/workloads/kind.js';
import { parseWorkload } from '../src/workloads/parse.js';

const device = await cpu();
afterAll(() => device.close());

async function run(text: string, choice?: KernelChoice) {
  const field = { ours: warpweft(device, choice), peers: [] };
  return (await race(parseWorkload(text), field, { rounds: 1, turnSeconds: 0.0005 })).ours;
}

test.each([
  ...dtypes.flatMap((dtype) => [`matmul:3x7x33x5,dtype=${dtype}`, `linear:7x33x19,dtype=${dtype}`]),
  'linear:7x33x19,dtype=float16,outDType=float32',
  'matmul:7x33x19,dtype=int8,outDType=int8',
  ...['q4_0', 'q5_1', 'q8_0', 'q2_K', 'q3_K', 'q4_K', 'q6_K'].map((format) => `quantized:3x512x19,weights=${format}`),
  'conv:2x4x19,weight=6x2x3,groups=2,stride=2,padding=2,dilation=2',
  'conv:1x32x18x17,weight=32x32x3x3,padding=1',
  'conv:1x3x9x8,weight=5x3x3x2,stride=2x1,dtype=int8',
  'conv:1x2x5x6x7,weight=3x2x2x3x2,padding=1x0x1,dtype=bfloat16',
  'convTranspose:2x4x5x6,weight=4x3x4x3,groups=2,stride=2x3,padding=1,dilation=1x2',
  'matmul:2x7x33x19,transposed=ab',
  'linear:7x33x19,activation=gelu',
  'conv:2x4x7x9,weight=6x2x3x3,groups=2,padding=1,layout=channels-last',
  'convInputGrad:2x4x8x9,weight=6x2x3x2,groups=2,stride=2,padding=1',
  'convWeightGrad:2x4x8x9,weight=6x2x3x2,groups=2,stride=2,padding=1',
  'permute:3x4x5,axes=2x0x1,dtype=complex64',
  'cast:9x70,outDType=bfloat16',
  'add:2x3x4x5,other=3x1x1',
  'im2col:2x3x7x8,kernel=3x2,stride=2,padding=1',
  'col2im:2x3x7x8,kernel=3x2,stride=2x1,padding=1,dilation=2',
  'attention:4x19x33x16,kvHeads=2,causal=true',
  'attention:2x5x300x24,dtype=bfloat16',
  'softmax:3x2x700',
  'softmax:100000,dtype=float16',
  'layerNorm:9x70',
  'maxPool:2x3x9x8,kernel=3,stride=2x1,padding=1,dilation=1x2',
  'network:MobileNetV2',
])('%s passes the check in every kernel, and leaves no memory behind', async (text) => {
  expect(await run(text, { sku: 'all' })).toMatchObject({ status: 'timed' });
  expect(device.memory().liveBytes).toBe(0);
});

test('a forced kernel is the one that runs', async () => {
  const { way } = (await run('matmul:40x40x40', { sku: 'all' })).ways.at(-1)!;
  expect(await run('matmul:40x40x40', { sku: way })).toMatchObject({ status: 'timed', way });
  expect(await run('matmul:40x40x40', { sku: 'no_such_kernel' })).toMatchObject({ status: 'failed' });
});

test('a dtype that an operation refuses is unsupported, not a failure', async () => {
  expect(await run('conv:1x1x4,weight=1x1x2,dtype=int64')).toMatchObject({ status: 'unsupported' });
});

test('operands that no machine can hold cost only their own case', async () => {
  const outcome = await run('matmul:90000000x90000000x1');
  expect(outcome).toMatchObject({ status: 'unsupported', reason: expect.stringContaining('could not allocate') });
});
