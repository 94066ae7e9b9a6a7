// `node list.mjs CHECKOUT FOLDER PATTERN` writes the source that a built checkout generates, a file for each kernel of
// each problem on each target. It is a process of its own, since it replaces parts of the WebAssembly global.
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';

import { problems } from './problems.mjs';
import { targets } from './targets.mjs';

const [checkout, folder, pattern] = process.argv.slice(2);
const entryOf = (name) => join(checkout, 'packages', name, 'dist', 'index.js');
const load = (name) => import(pathToFileURL(entryOf(name)));
const contracts = ['tensor', 'gemm', 'conv', 'ops', 'attention', 'quant'].filter((name) => existsSync(entryOf(name)));
const api = Object.assign({}, ...(await Promise.all(contracts.map(load))));
const known = problems.filter(({ needs }) => !needs || contracts.includes(needs));
const recorded = [];

function write(name, sources) {
  if (sources.length === 0) return; // An earlier problem had the same kernels.
  mkdirSync(dirname(join(folder, name)), { recursive: true });
  writeFileSync(join(folder, name), sources.toSorted().join('\n'));
}

function list(device, name, { plan, operands, options, call }) {
  recorded.length = 0;
  if (call) return (call(api, device), write(name, recorded));
  const tensors = Object.fromEntries(Object.entries(operands).map(([key, make]) => [key, make(device, api)]));
  const chosen = api[plan](device, { ...tensors, ...options });
  write(`${name}/choice`, [`${chosen.sku.name}\n`]);
  for (const sku of chosen.candidates) {
    const candidate = api[plan](device, { ...tensors, ...options, sku });
    if (candidate.source === undefined) candidate.run(tensors);
    write(`${name}/${sku}`, candidate.source === undefined ? recorded.splice(0) : [candidate.source]);
  }
}

for (const [target, open] of Object.entries(targets)) {
  const due = known.filter(({ name }) => new RegExp(pattern).test(`${target}/${name}`));
  const device = due.length > 0 && (await open(load, (source) => recorded.push(source)));
  for (const problem of due) {
    try {
      device.scope(() => void list(device, `${target}/${problem.name}`, problem));
    } catch (error) {
      if (error.code !== 'UNSUPPORTED_DTYPE') throw new Error(`${target}/${problem.name} failed`, { cause: error });
    }
  }
}
