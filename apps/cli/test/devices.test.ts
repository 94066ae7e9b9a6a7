import { cpu } from '@warpweft/backend-cpu';
import { WarpweftError, type Device, type TensorSpec } from '@warpweft/tensor';
import { expect, onTestFinished, test, vi } from 'vitest';

import { parseCall } from '../src/arguments.js';
import { backends } from '../src/backends.js';
import type { Command } from '../src/command.js';
import { command as check } from '../src/commands/check.js';
import { command as devices } from '../src/commands/devices.js';
import * as standardOutput from '../src/standard-output.js';
import { expectError, folderWith } from './command-line.js';

/** Runs a command in this process, with another way to open the CPU. */
async function runWith(open: () => Promise<Device>, command: Command, ...words: string[]) {
  onTestFinished(() => void vi.restoreAllMocks());
  vi.spyOn(backends.cpu, 'open').mockImplementation(open);
  const log = vi.spyOn(standardOutput, 'printLine').mockImplementation(() => undefined);
  const { operands, options } = parseCall(command, words);
  const error = await command.run(operands, options).catch((thrown: Error) => thrown.message);
  return { stdout: log.mock.calls.join('\n'), error };
}

test('devices lists every backend, with none of their drivers’ warnings', () => {
  const stdout = expect.stringMatching(/^cpu .*engine: native.*\ncuda .*\nwebgpu .*\nmetal .*\n$/);
  expect(folderWith().run('devices')).toEqual({ status: 0, stdout, stderr: '' });
});

test('devices describes the one that is chosen', () => {
  const folder = folderWith();
  expect(JSON.parse(folder.run('devices --engine wasm --threads 1 --json').stdout)).toMatchObject([
    { backend: 'cpu', available: true, engine: 'wasm', threads: 1 },
  ]);
  expectError(folder.run('devices --device cuda --engine wasm'), 2, 'does not apply');
});

test('devices outlives drivers that chatter and crash', () => {
  const driver = `if (process.argv.includes('--device')) {
    console.log('hello');
    console.error('warning');
    if (!process.argv.includes('cpu')) process.kill(process.pid, 'SIGKILL');
  }`;
  vi.stubEnv('NODE_OPTIONS', '--require ./driver.cjs');
  onTestFinished(() => void vi.unstubAllEnvs());
  const stdout = expect.stringMatching(/^cpu .*engine.*\n(\w+ +unavailable: opening it crashed.*\n){3}$/);
  expect(folderWith({ 'driver.cjs': driver }).run('devices')).toEqual({ status: 0, stdout, stderr: '' });
});

test('devices says why a backend has none', async () => {
  const absent = () => Promise.reject(new WarpweftError('BACKEND_UNAVAILABLE', 'no\ndriver'));
  expect(await runWith(absent, devices, '--device', 'cpu')).toEqual({
    stdout: expect.stringMatching(/^cpu +unavailable: no\\u\{a}driver/),
  });
});

test('check passes on the CPU', () => {
  const { status, stdout, stderr } = folderWith().run('check --effort smoke --filter matmul/edges/float32 --verbose');
  expect({ status, stderr }).toEqual({ status: 0, stderr: '' });
  expect(stdout).toMatch(/\nok {3}matmul\/edges.*\n([1-9]\d*) of \1 cases passed/s);
});

test('check fails on a device that stores the wrong values', async () => {
  const faulty = async () => {
    const device = await cpu({ threads: 1 });
    return Object.assign(device, {
      fromBytes: (_: unknown, { shape, dtype }: TensorSpec) => device.zeros(shape, { dtype }),
    });
  };
  const { stdout, error } = await runWith(faulty, check, '--effort', 'smoke', '--filter', 'matmul/edges/float32');
  expect(stdout).toContain('\nFAIL matmul/edges');
  expect(error).toMatch(/^\d+ of \d+ cases failed/);
});

test('check does not pass with no cases', () => {
  expectError(folderWith().run('check --filter nope'), 2, "no case has 'nope'");
});
