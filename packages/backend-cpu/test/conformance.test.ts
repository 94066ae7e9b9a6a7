import { isFull, unlessFull } from '@warpweft/tooling/conformance';
import { describe } from 'vitest';

import { loadAddon } from '../dist/native/addon.js';
import { testQuantizedKernels } from './support/quantized.js';
import { testSameBits } from './support/same-bits.js';
import { testConformance, useDevice } from './support/suites.js';

const { isas } = loadAddon();

describe('the default device', () => testConformance(useDevice(), 'light'));

describe.each(isas.slice(0, -1))('forced to %s', (isa) => {
  const share = ['*/edges/{float32,int8}', 'cast', 'vectors', '*/{epilogue,special-values}'];
  testConformance(useDevice({ isa }), isFull ? 'light' : 'smoke', unlessFull(share));
});

describe.each(isas)('with %s', (isa) => testQuantizedKernels(useDevice({ isa })));

describe('on 1 thread', () => testConformance(useDevice({ threads: 1 }), 'light', ['{matmul,conv}/large/float32']));
describe('on 5 threads', () => testConformance(useDevice({ threads: 5 }), 'light', ['*/{large,random}/float32']));

describe('in the background', () => {
  const share = ['{storage,ordering,memory,errors,vectors,adjoint}', '*/{tune,workspace,reuse}', 'conv/large/float32'];
  testConformance(useDevice({ background: true, threads: 3 }), 'light', unlessFull(share));
});

describe('every instruction set and thread count', () => {
  const devices = [...isas.map((isa) => useDevice({ isa, threads: 3 })), useDevice({ threads: 1 })];
  testSameBits(devices, ['float32', 'float64', 'bfloat16']);
});
