// The conformance suite on the simulator, with race detection, as PTX that has been through the passes.
//
// sm_90a has every kernel, and a kernel has the same text on all architectures that have it. So the cases that force
// every candidate run there. The others are dealt out among three architectures, and the full tier runs all on sm_90a too.
import { conformanceCases, detectProfile, type Effort } from '@warpweft/conformance';
import { tileConfigs } from '@warpweft/gemm';
import { gpuCases, isFull, only } from '@warpweft/tooling/conformance';
import { lacks } from '@warpweft/tooling/testing';
import { afterAll, describe, expect, test } from 'vitest';

import { CudaBackend } from '../../../dist/backend.js';
import { simulated } from '../../kernels/products.js';
import { assemble, ptxas } from './assembler.js';

const ARCHITECTURES = ['sm_75', 'sm_80', 'sm_90a'] as const;

const profile = {
  ...detectProfile(await simulated('sm_90a')),
  revision: 'latest' as const,
  strictIeee: true,
  tiles: [tileConfigs.cuda],
};
const cases = gpuCases(CudaBackend, (effort: Effort) => conformanceCases({ ...profile, effort }));
const dealt = only(conformanceCases({ ...profile, effort: 'smoke' }), ['!*/edges']).map(({ name }) => name);

function isDue(name: string, arch: string) {
  const dealtTo = dealt.includes(name) ? ARCHITECTURES[dealt.indexOf(name) % ARCHITECTURES.length] : 'sm_90a';
  return arch === dealtTo || (isFull && arch === 'sm_90a');
}

/** The simulator takes some PTX that NVIDIA does not, so a module is kept wherever it shows a new form of instruction. */
const samples: string[] = [];
const forms = new Set<string>();

function sample(ptx: string): string {
  const known = forms.size;
  for (const [, form] of ptx.matchAll(/^\s+(?:@\S+\s+)?([a-z][\w.:]*)\s/gm)) forms.add(form);
  if (forms.size > known) samples.push(ptx);
  return ptx;
}

describe.each(ARCHITECTURES)('%s', (arch) => {
  const device = simulated(arch, true, sample);
  afterAll(async () => (await device).close());
  for (const { name, run } of cases) if (isDue(name, arch)) test(name, async () => run(await device), 600_000);
});

test.skipIf(lacks('ptxas', ptxas))(
  'ptxas takes every form of instruction that those cases ran',
  () => {
    expect(forms.size).toBeGreaterThan(100);
    for (const ptx of samples) assemble(ptx, ['-arch=sm_90a', '-O0']);
  },
  300_000,
);
