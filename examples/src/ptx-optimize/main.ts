// node examples/dist/ptx-optimize/main.js
import { formatReport, optimize } from '@warpweft/ptx-opt';

import { exitOnOutputError } from '../command.js';
import { comparePasses, validateOversized } from './compare.js';
import { weightedSums } from './kernel.js';

exitOnOutputError('ptx-optimize');

const { ptx, report } = optimize(weightedSums);
console.log(`${ptx}${formatReport(report)}`);

const runs = comparePasses();
console.log('Simulated:\npasses      instructions  barriers  same output');
for (const { passes, instructions, barriers, output } of runs) {
  const isSame = output.every((value, index) => value === runs[0].output[index]);
  console.log(
    `${passes.padEnd(10)}  ${String(instructions).padStart(12)}  ${String(barriers).padStart(8)}  ${isSame ? 'yes' : 'NO'}`,
  );
}
console.log(`\nWith a larger shared array, validation says:\n${validateOversized()}`);
