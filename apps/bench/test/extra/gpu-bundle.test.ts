// Makes the archive, unpacks it outside the checkout, and runs it on the simulator with no Node on the path.
import { execFileSync, spawnSync } from 'node:child_process';
import {
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

import { findProgram, lacksLavapipe } from '@warpweft/tooling/testing';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';

describe.runIf(process.platform === 'linux' && process.arch === 'x64')('the GPU bundle', () => {
  const hasVulkan = !lacksLavapipe();
  let directory: string;
  const path = (name: string) => join(directory, name);

  function run(...args: string[]) {
    const env = {
      PATH: path('bin'),
      TMPDIR: path('tmp'),
      CUDA_VISIBLE_DEVICES: '',
      VK_ICD_FILENAMES: process.env.VK_ICD_FILENAMES,
    };
    const { status, stderr } = spawnSync(path('warpweft-gpu/run'), args, { cwd: directory, env, encoding: 'utf8' });
    expect(readdirSync(path('tmp'))).toEqual([]);
    const read = (name: string) => readFileSync(path(`warpweft-report/${name}`), 'utf8');
    return { status, stderr, text: () => read('report.md'), json: () => JSON.parse(read('report.json')) };
  }

  /** Until the test ends, the simulator's module has `code` at its end. */
  function plant(code: string) {
    const simulator = path('warpweft-gpu/node_modules/@warpweft/ptx-sim/dist/driver/context.js');
    const source = readFileSync(simulator, 'utf8');
    onTestFinished(() => writeFileSync(simulator, source));
    writeFileSync(simulator, `${source}\n${code}`);
  }

  beforeAll(() => {
    directory = mkdtempSync(join(tmpdir(), 'a bundle '));
    const pack = fileURLToPath(new URL('../../dist/gpu-bundle/pack.js', import.meta.url));
    execFileSync(process.execPath, [pack, '--out', path('bundle.tar.gz')]);
    execFileSync('tar', ['-xzf', 'bundle.tar.gz'], { cwd: directory });
    for (const name of ['bin', 'tmp']) mkdirSync(path(name));
    for (const name of ['dirname', 'readlink']) symlinkSync(findProgram(name)!, path(`bin/${name}`));
  });
  afterAll(() => rmSync(directory, { recursive: true, force: true }));

  test('is under 60 MiB', () => {
    expect(statSync(path('bundle.tar.gz')).size).toBeLessThan(60 * 2 ** 20);
  });

  test('checks, benchmarks and reports, with no figure from the simulator', () => {
    const { status, text, json } = run('--simulate', 'sm_90a', '--filter', 'ordering');
    expect([status, json().unfinished], text()).toEqual([0, []]);
    expect(text()).toMatch(/passed\n\nsimulated sm_90a.*cuda, smoke: ([1-9]\d*) of \1 cases passed/s);
    expect(text()).toMatch(/NN .* runs were exact.*TT .* runs were exact/s);
    expect(text()).toMatch(/PyTorch is absent.*\n4 of 4 results agree/);
    expect(text()).toMatch(/with the fence.*wgmma.*exact.*without the fence.*wgmma/s);
    expect(text()).not.toContain('TFLOP');
    if (hasVulkan) expect(text()).toMatch(/webgpu, smoke: ([1-9]\d*) of \1 .*WebGPU: whole.*TT .* exact.*4 of 4/s);
  }, 300_000);

  test('reports each case that crashes its process, and goes on', () => {
    plant('SimulatedContext.prototype.download = () => process.exit(7);');
    const { status, text, json } = run('--simulate', 'sm_75', '--filter', 'ordering', '--only', 'conformance');
    const [{ total, failures }] = json().conformance;
    expect([status, json().verdict, failures.length]).toEqual([1, 'failed', total]);
    expect(text()).toMatch(/FAIL ordering.*status 7/);
    expect(run('--simulate', 'sm_75', '--only', 'targets').text()).toMatch(
      /failed.*FAIL: its process ended with status 7/s,
    );
  });

  test('ends a step that hangs, counts it as unfinished, and starts the next', () => {
    plant('SimulatedContext.prototype.download = () => { for (;;); };');
    const { status, text, json } = run('--simulate', 'sm_80', '--only', 'whole results', '--minutes', '0.4');
    expect([status, json().verdict]).toEqual([1, 'incomplete']);
    expect(text()).toMatch(/Unfinished: Whole results.*## Whole results.*Time ran out.*## WebGPU: whole results/s);
  });

  test('tells what compute-sanitizer finds from its not getting as far as the GPU', () => {
    const standIn = (script: string) =>
      writeFileSync(path('bin/compute-sanitizer'), `#!/bin/sh\n${script}`, { mode: 0o755 });
    onTestFinished(() => rmSync(path('bin/compute-sanitizer')));
    standIn('echo "Error: no driver"; exit 255');
    expect(run('--simulate', 'sm_80', '--only', 'sanitizer').text()).toMatch(
      /incomplete.*Skipped: compute-sanitizer\..*no driver/s,
    );
    standIn('tool=$2\nshift 6\n"$@" && [ $tool != racecheck ]');
    const { status, text } = run('--simulate', 'sm_80', '--only', 'sanitizer');
    expect([status, text().match(/^FAIL.*/gm)]).toEqual([1, ['FAIL racecheck']]);
  }, 120_000);

  test('does not pass when time runs out', () => {
    const { status, json } = run('--simulate', 'sm_80', '--minutes', '0.04');
    expect([status, json().verdict]).toEqual([1, 'incomplete']);
  });

  test('loads its addon, and says what to do where there is no GPU', () => {
    const { status, text } = run();
    expect(status).toBe(1);
    expect(text()).toMatch(/failed\n\ncuda: .*nvidia-smi/);
  });

  test('refuses a wrong call', () => {
    expect(run('--simulate', 'sm_1')).toMatchObject({ status: 2, stderr: expect.stringContaining('sm_90a') });
    expect(run('--only', 'nothing')).toMatchObject({ status: 2, stderr: expect.stringContaining('nothing') });
    expect(run('--minutes', '0')).toMatchObject({ status: 2, stderr: expect.stringContaining('--minutes') });
  });
});
