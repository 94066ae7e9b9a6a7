// The built programs, run as `npm run bench` and `npm start` run them.
import { spawnSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

import { afterAll, expect, test } from 'vitest';

import { measureRates } from '../src/node/limits.js';
import { parseOptions } from '../src/node/options.js';
import { targetOf } from '../src/workloads/suites.js';

const scratch = mkdtempSync(join(tmpdir(), 'bench-test-'));
afterAll(() => rmSync(scratch, { recursive: true }));

function run(program: string, ...args: string[]) {
  const script = fileURLToPath(new URL(`../dist/${program}.js`, import.meta.url));
  const env = { ...process.env, WARPWEFT_BENCH_TOOLS: scratch };
  return spawnSync(process.execPath, [script, ...args], { cwd: scratch, env, encoding: 'utf8' });
}

test('start checks and times every layer', () => {
  const { status, stdout } = run('start', '--threads', '1');
  expect(stdout).toMatch(/^layer +kernel +time +GFLOP\/s$/m);
  expect(stdout).toMatch(/^ResNet stem +\S+ +~?[\d.]+ .?s +[\d.]+$/m);
  expect(stdout).toContain('12 of 12 results agree');
  expect(status).toBe(0);
});

test('bench names absent peers, and writes JSON and a chart', () => {
  const options = ['--quick', '--no-install', '--no-limits', '--threads=1', '--json', '-', '--svg', 'chart.svg'];
  const { status, stdout, stderr } = run(
    'main',
    'small',
    '--case',
    '4',
    'linear:3x5x7',
    '--case',
    'linear',
    ...options,
  );
  expect(stderr).toMatch(/^PyTorch +absent: not installed/m);
  expect(JSON.parse(stdout)).toMatchObject({
    absent: [{ name: 'ONNX Runtime' }, { name: 'PyTorch' }, { name: 'NumPy' }, { name: 'llama.cpp' }],
    suites: [{ name: 'small', cases: [{ flops: 128, ours: { status: 'timed' } }] }, { cases: [{ flops: 210 }] }],
  });
  expect(readFileSync(join(scratch, 'chart.svg'), 'utf8')).toContain('>linear:3x5x7<');
  expect(status).toBe(0);
});

test('bench:web refuses a port that cannot be', () => {
  expect(run('web', '--port', '70000')).toMatchObject({ status: 2, stderr: expect.stringContaining('1 to 65535') });
});

test('bench ends with status 1 on a failure of ours, and 2 on a wrong call', () => {
  expect(run('main', 'matmul:2x2x2', '--peers=none', '--no-limits', '--sku=nothing').status).toBe(1);
  expect(run('main', 'sqare')).toMatchObject({ status: 2, stderr: expect.stringMatching(/^bench: .*'sqare'\n$/) });
});

test('bench on wasm with two threads is also timed on one', () => {
  const { status, stdout } = run('main', 'matmul:9x9x9', '--device=wasm', '--threads=2', '--peers=none', '--quick');
  expect(stdout).toMatch(/engine wasm.*threads 2.*speedup over one thread \d/s);
  expect(status).toBe(0);
});

test.each([
  [['--threads', '0'], '--threads must be'],
  [['--peers', 'numpy,blas'], '--peers must be one of'],
  [['--device', 'abacus'], '--device must be one of'],
  [['--accumulation', 'slow'], 'fast, sequential'],
  [['square', '--case', 'BERT'], 'no case has'],
  [['--json', join(scratch, 'missing', 'report.json')], '--json cannot write'],
  [['--svg', scratch], 'not a file'],
  [['--json', 'same', '--svg', 'same'], 'both name'],
  [['--fast'], '--help lists the options'],
])('%j is refused before anything runs', (args, cause) => expect(() => parseOptions(args)).toThrow(cause));

test('only a whole suite is held to its target', () => {
  expect(parseOptions(['narrow,fold', '--case', 'ffn', '--case', '2-D']).suites).toMatchObject([
    { name: 'narrow', targets: { cpu: { score: 1.3 } } },
    {
      name: 'fold',
      targets: expect.not.objectContaining({ cpu: expect.anything() }),
      workloads: [{ name: 'col2im 2-D' }],
    },
  ]);
});

test.each([
  [[], { score: 1.3 }],
  [['--threads', '2'], { speedup: 1.7 }],
  [['--threads', '3'], {}],
])('wasm has its own peers, and with %j the target %j', (args, target) => {
  const { suites, device, deviceSettings, peers } = parseOptions(['conv', '--device', 'wasm', ...args]);
  expect(targetOf(suites[0], device, deviceSettings.threads)).toEqual(target);
  expect(peers.map(({ id }) => id)).toEqual(['onnxruntime-web', 'tfjs', 'jax']);
});

test.skipIf(process.platform === 'win32')('no loop of the limits program is optimised away', async () => {
  const rates = await measureRates(scratch, 1, 16 * 2 ** 20);
  expect(Object.keys(rates)).toEqual(['float32Flops', 'float64Flops', 'bytesPerSecond', 'coreShare']);
  for (const rate of Object.values(rates)) expect(rate > 0 && rate < 2e12).toBe(true);
});

test('the suites of one device run by default on that device alone', () => {
  const namesOn = (device: string) => parseOptions(['--device', device]).suites.map(({ name }) => name);
  const onlyOn = (device: string) => namesOn(device).filter((name) => !namesOn('webgpu').includes(name));
  expect(onlyOn('cuda')).toEqual(['cuda-f32', 'cuda-bf16', 'cuda-large']);
  expect(onlyOn('cpu')).toEqual(['prompt', 'generate']);
});
