// Runs the seeded networks in torchvision and transformers, and writes what they give to src/networks/pytorch-outputs.ts.
// node examples/compare/networks.mjs PYTHON, where that interpreter has torchvision and transformers.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

import { cpu } from '@warpweft/backend-cpu';
import { writeSafetensors } from '@warpweft/tensor/io';

import { NETWORKS, seededTensors, seededValues } from '../dist/networks/seeded.js';

const [python = 'python3'] = process.argv.slice(2);
const beside = (path) => fileURLToPath(new URL(path, import.meta.url));
const directory = mkdtempSync(join(tmpdir(), 'warpweft-networks-'));
const device = await cpu();
try {
  for (const [name, create] of Object.entries(NETWORKS)) {
    const seeded = create();
    const input = device.tensor(seededValues(seeded, 'input'), { shape: seeded.input });
    const file = await writeSafetensors(seededTensors(device, seeded).set('input', input));
    writeFileSync(join(directory, `${name}.safetensors`), file);
  }
  const printed = execFileSync(python, [beside('networks.py'), directory], { stdio: ['ignore', 'pipe', 'inherit'] });
  const { versions, outputs } = JSON.parse(printed);
  const source = [
    `// What ${versions} give for the seeded networks, in float64.`,
    '// Written by compare/networks.mjs.',
    `export const PYTORCH_OUTPUTS = ${JSON.stringify(outputs)};\n`,
  ];
  writeFileSync(beside('../src/networks/pytorch-outputs.ts'), source.join('\n'));
} finally {
  rmSync(directory, { recursive: true });
  await device.close();
}
