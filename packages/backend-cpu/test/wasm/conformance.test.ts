import { planMatmul } from '@warpweft/gemm';
import { unlessFull } from '@warpweft/tooling/conformance';
import { describe, expect, test } from 'vitest';

import { CpuDevice } from '../../dist/device.js';
import { openWasmEngine } from '../../dist/wasm/open.js';
import { probe } from '../../dist/wasm/probe.js';
import { testSameBits } from '../support/same-bits.js';
import { testConformance, useDevice } from '../support/suites.js';
import { modes, useOpened, WASM } from './devices.js';

describe('during the call', () => testConformance(useDevice(WASM), 'smoke'));

describe('with rounded inputs', () =>
  testConformance(useDevice(WASM), 'light', ['linear/weights/{q4_0,q5_1,q8_0,q2_K,q6_K}']));

describe.each(modes.slice(1))('%s', (_, open) => {
  const share = ['{storage,ordering,memory,errors,vectors}', '*/{workspace,reuse}', '*/large/float32'];
  testConformance(useOpened(open), 'light', unlessFull(share));
});

describe('with the tile for 32 registers', () => {
  const traits = (library) => ({ ...probe(library), vectorRegisters: 32 as const });
  const device = useOpened(async () => new CpuDevice(await openWasmEngine(WASM, undefined, traits)));
  test('plans it', () => {
    const a = device().zeros([256, 256]);
    expect(planMatmul(device(), { a, b: a }).sku.name).toMatch(/^gemm_f32_8x8_/);
  });
  testConformance(device, 'light', unlessFull(['*/edges/{float32,complex64}', '*/large/float32']));
});

describe('with the best multiply-add and with an emulated one', () => {
  const devices = [useDevice({ ...WASM, threads: 3 }), useDevice({ ...WASM, threads: 1, isa: 'portable' })];
  testSameBits(devices, ['float32', 'float64', 'bfloat16']);
});
