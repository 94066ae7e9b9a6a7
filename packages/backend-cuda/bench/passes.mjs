// What each pass of ptx-opt changes in the backend's own kernels, and what it costs. Needs ptxas and nvdisasm, no GPU.
// node bench/passes.mjs [how many changed kernels to assemble for each pass]
import { execFileSync, spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import process from 'node:process';

import { planConv, planConvInputGrad, planConvWeightGrad, planIm2col } from '@warpweft/conv';
import { planMatmul } from '@warpweft/gemm';
import { optimize, passNames } from '@warpweft/ptx-opt';
import { simulatedDriver } from '@warpweft/ptx-sim';

import { openCuda } from '../dist/cuda.js';

const say = (line) => process.stdout.write(`${line}\n`);

function requestsOf(dtype) {
  const spec = (...shape) => ({ shape, dtype });
  const [image, weight] = [spec(8, 64, 28, 28), spec(64, 64, 3, 3)];
  return [
    [planMatmul, { a: spec(2048, 2048), b: spec(2048, 2048) }],
    [planMatmul, { a: spec(333, 515), b: spec(515, 777), bias: spec(777), activation: 'gelu' }],
    [planMatmul, { a: spec(1, 8192), b: { ...spec(8192, 512), strides: [1, 8192] } }],
    [planConv, { input: image, weight, padding: 1 }],
    [planConv, { input: image, weight: spec(64, 1, 3, 3), groups: 64 }],
    [planConvInputGrad, { outputGrad: image, weight, inputShape: image.shape, padding: 1 }],
    [planConvWeightGrad, { input: image, outputGrad: image, weightShape: weight.shape, padding: 1 }],
    [planIm2col, { input: image, kernel: 3, padding: 1 }],
  ];
}

/** The modules of each request's three best candidates, before any pass. */
async function collectKernels() {
  const kernels = new Map();
  for (const [arch, dtype] of [
    ['sm_75', 'float32'],
    ['sm_80', 'float16'],
    ['sm_90a', 'bfloat16'],
  ]) {
    const device = await openCuda({ driver: simulatedDriver({ arch }) }, { passes: false });
    for (const [plan, request] of requestsOf(dtype)) {
      for (const sku of plan(device, request).candidates.slice(0, 3)) {
        for (const ptx of plan(device, { ...request, sku }).source.split(/^(?=\.version)/m))
          if (ptx.startsWith('.version')) kernels.set(ptx, { ptx, arch, sku });
      }
    }
    await device.close();
  }
  return [...kernels.values()];
}

function machineCodeOf(ptx, arch) {
  const cwd = mkdtempSync(join(tmpdir(), 'passes-'));
  try {
    writeFileSync(join(cwd, 'k.ptx'), ptx);
    const { stderr } = spawnSync('ptxas', ['-v', '-arch', arch, 'k.ptx', '-o', 'k.cubin'], { cwd, encoding: 'utf8' });
    const code = execFileSync('nvdisasm', ['-c', '-ndf', 'k.cubin'], { cwd, encoding: 'utf8', maxBuffer: 2 ** 26 });
    const lines = code.split('\n').filter((line) => /^\s*\/\*[\da-f]{4,}\*\//.test(line) && !line.includes('NOP'));
    const barriers = lines.filter((line) => line.includes('BAR.')).length;
    return `${lines.length} instructions, ${/(\d+) registers/.exec(stderr)[1]} registers, ${barriers} barriers`;
  } finally {
    rmSync(cwd, { recursive: true });
  }
}

const kernels = await collectKernels();
say(`${kernels.length} kernels`);
const changes = new Map();
for (const passes of [passNames, [], ...passNames.map((name) => [name])]) {
  const start = process.cpuUsage();
  const results = kernels.map((kernel) => ({ kernel, ...optimize(kernel.ptx, { passes }) }));
  const { user, system } = process.cpuUsage(start);
  const changed = results.filter(({ report }) => report.some(({ outcome }) => outcome === 'changed'));
  const milliseconds = (user + system) / 1000 / kernels.length;
  say(`${passes.join(' + ') || 'parse and print'}: ${changed.length} changed, ${milliseconds.toFixed(1)} ms a kernel`);
  if (passes.length === 1) changes.set(passes[0], changed);
}
for (const [pass, changed] of changes) {
  const stride = Math.ceil(changed.length / Number(process.argv[2] ?? changed.length));
  for (const { kernel, ptx } of changed.filter((_, index) => index % stride === 0)) {
    const [before, after] = [kernel.ptx, ptx].map(
      (text) => `${text.split(';').length - 1} statements, ${machineCodeOf(text, kernel.arch)}`,
    );
    say(`${pass}, ${kernel.arch} ${kernel.sku}: ${before} -> ${after}`);
  }
}
