// Runs the conformance suite on the WebAssembly engine of whichever Node this is, and prints the outcome.
import { conformanceCases, runConformance } from '@warpweft/conformance';
import { only } from '@warpweft/tooling/conformance';

import { CpuDevice } from '../../dist/device.js';
import { cpu } from '../../dist/index.js';
import { openWasmEngine } from '../../dist/wasm/open.js';
import { probe } from '../../dist/wasm/probe.js';

const options = { engine: 'wasm', threads: 2 };
const cases = conformanceCases({ revision: 'latest', effort: process.argv[2] });
const device = await cpu(options);
const { passed, failures } = await runConformance(device, cases);

// Other processors than x86 get another dot product for quantised weights.
const traits = (library) => ({ ...probe(library), vectorRegisters: 32 });
const other = await runConformance(
  new CpuDevice(await openWasmEngine(options, undefined, traits)),
  only(cases, ['linear/weights/{q4_K,q6_K}']),
);
console.log(JSON.stringify({ info: device.info, passed, failures: [...failures, ...other.failures] }));
