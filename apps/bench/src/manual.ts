// `npm run bench:manual -- FOLDER` writes the manual's tables and chart from the reports in a folder.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import { wrongCall } from './node/arguments.js';
import { PACKAGE_DIRECTORY } from './node/paths.js';
import { runProgram, saveFile } from './node/terminal.js';
import { drawChart } from './report/chart.js';
import { fillTables, narrowed } from './report/markdown.js';
import type { Report } from './report/report.js';

const PAGES = ['README.md', 'docs/performance.md'];
const CHARTED_SUITES = ['networks', 'prompt', 'generate', 'transformer', 'attention', 'quantized'];

const inRepository = (path: string): string => join(PACKAGE_DIRECTORY, '..', '..', path);

await runProgram('bench:manual', async (args) => {
  if (args.length !== 1 || args[0].startsWith('-')) throw wrongCall('give the folder of native.json and wasm.json');
  const reportOf = (name: string): Report => JSON.parse(readFileSync(join(args[0], `${name}.json`), 'utf8')) as Report;
  const files = [
    ...PAGES.map((page) => [page, fillTables(readFileSync(inRepository(page), 'utf8'), reportOf)]),
    ['docs/performance.svg', drawChart(narrowed(reportOf('native'), CHARTED_SUITES))],
  ];
  for (const [path, content] of files) saveFile(inRepository(path), content);
  return 0;
});
