// Runs the conformance suite on the WebAssembly engine of whichever Node this is, and prints the outcome.
import { conformanceCases, runConformance } from '@warpweft/conformance';

import { cpu } from '../../dist/index.js';

const device = await cpu({ engine: 'wasm', threads: 2 });
const { passed, failures } = await runConformance(
  device,
  conformanceCases({ revision: 'latest', effort: process.argv[2] }),
);
console.log(JSON.stringify({ info: device.info, passed, failures }));
