// Writes src/generate/llama-cpp-logits.ts. It calls the llama.cpp that the benchmark installs, and takes 2 GB of disk:
// node examples/compare/llama.mjs .tools/bench/llama.cpp THREADS && npm run format
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

import { loadDecoder } from '../../apps/bench/dist/node/peers/llama-decoder.js';
import { koffi, releaseAll } from '../../apps/bench/dist/node/peers/llama-libraries.js';
import { promptOf, RUNS, seededLlama } from '../dist/generate/seeded.js';

const KEPT = 32;

const folder = mkdtempSync(join(tmpdir(), 'warpweft-llama-'));
const path = join(folder, 'model.gguf');
const logits = {};
try {
  for (const [name, { model, tokens }] of Object.entries(RUNS)) {
    await writeFile(path, seededLlama({ ...model, widened: true }));
    const run = loadDecoder(path)(Int32Array.from(promptOf(name)), tokens, false);
    logits[name] = Array.from(koffi.decode(run(), 'float', KEPT), (logit) => Number(logit.toPrecision(5)));
    releaseAll();
  }
} finally {
  rmSync(folder, { recursive: true });
}

writeFileSync(
  new URL('../src/generate/llama-cpp-logits.ts', import.meta.url),
  `// The first of the last logits of each seeded run, from llama.cpp with the weights in float32. compare/llama.mjs wrote this.
export const LLAMA_CPP_LOGITS = ${JSON.stringify(logits)};
`,
);
