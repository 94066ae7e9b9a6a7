import { readFileSync } from 'node:fs';
import { runConformance, vectorCases } from '@warpweft/conformance';
import { isFull } from '@warpweft/tooling/conformance';
import { findOutsideData, lacks } from '@warpweft/tooling/testing';
import { describe, expect, test } from 'vitest';

import { loadAddon } from '../../dist/native/addon.js';
import { testConformance, useDevice } from '../support/suites.js';

const vectors = findOutsideData('vectors/webnn.json');
const devices = [...loadAddon().isas.map((isa) => ({ isa })), { engine: 'wasm' } as const];

describe.runIf(isFull)('the default device', () => testConformance(useDevice(), 'standard'));
describe('the WebAssembly engine', () => testConformance(useDevice({ engine: 'wasm', threads: 2 }), 'light'));

describe.skipIf(lacks('the WebNN vectors', vectors)).each(devices)('%j', (options) => {
  const device = useDevice(options);

  test('passes the WebNN vectors', async () => {
    const file = JSON.parse(readFileSync(vectors!, 'utf8'));
    expect(await runConformance(device(), vectorCases(file))).toMatchObject({
      passed: file.cases.length,
      failures: [],
    });
  });
});
