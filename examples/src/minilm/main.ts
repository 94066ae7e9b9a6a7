// node examples/dist/minilm/main.js model.safetensors vocab.txt 'A sentence.' 'Another one.' [--device cpu]
import { readFileSync } from 'node:fs';

import { matmul } from '@warpweft/gemm';

import { runExample } from '../command.js';
import { load } from '../networks/layers.js';
import { miniLm } from './network.js';
import { tokenizer } from './tokenizer.js';

const OPERANDS = ['MODEL.safetensors', 'VOCAB.txt', 'SENTENCE', 'SENTENCE'];

await runExample('minilm', OPERANDS, async (device, [model, vocabulary, ...sentences]) => {
  const encode = load(device, readFileSync(model), miniLm);
  const rows = sentences.map(tokenizer(readFileSync(vocabulary, 'utf8')));
  const length = Math.max(...rows.map((row) => row.length));
  const padded = rows.map((row) => Array.from({ length }, (_, at) => row.at(at) ?? 0));
  const embeddings = encode(device.tensor(padded, { dtype: 'int32' }));
  const cosines = await matmul(embeddings, embeddings.transpose()).read();
  console.log(`Cosine similarity ${cosines[1].toFixed(4)}, on ${device.info.name}`);
});
