// The root package in a page, bundled with no configuration.
import { cpSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

import { findProgram, lacks } from '@warpweft/tooling/testing';
import * as esbuild from 'esbuild';
import { chromium } from 'playwright-core';
import * as vite from 'vite';
import { beforeAll, describe, expect, test } from 'vitest';

import { BEST_DEVICE, program, resultOn } from './program.js';
import { CHECKOUT, Project } from './project.js';

const executablePath = findProgram('chromium');
const project = new Project();
const entry = project.write('main.js', program(BEST_DEVICE));

const bundleOf = (file: string) =>
  esbuild.build({ entryPoints: [file], bundle: true, format: 'esm', write: false, metafile: true });

const bundlers = {
  async esbuild() {
    const { outputFiles, warnings } = await bundleOf(entry);
    return { code: outputFiles[0].text, warnings };
  },
  async Vite() {
    const warnings: string[] = [];
    const customLogger = { ...vite.createLogger('silent'), warn: (message: string) => warnings.push(message) };
    project.write('index.html', '<script type="module" src="./main.js"></script>');
    // With both the CPU and WebGPU, the bundle is over the 500 kB at which Vite would advise splitting it.
    const build = { chunkSizeWarningLimit: 600 };
    await vite.build({ root: project.folder, configFile: false, logLevel: 'warn', customLogger, build });
    const assets = readdirSync(project.path('dist/assets'));
    expect(assets).toHaveLength(1);
    return { code: readFileSync(project.path('dist/assets', assets[0]), 'utf8'), warnings };
  },
};

/** The first line that the code logs, in a page. */
async function runInChromium(code: string) {
  const browser = await chromium.launch({ executablePath, args: ['--disable-background-networking'] });
  try {
    const page = await browser.newPage();
    const logged = new Promise<string>((resolve, reject) => {
      page.on('console', (message) => message.type() === 'log' && resolve(message.text())).on('pageerror', reject);
    });
    await page.addScriptTag({ type: 'module', content: code });
    return await logged;
  } finally {
    await browser.close();
  }
}

beforeAll(() => {
  for (const part of ['package.json', 'dist']) {
    cpSync(join(CHECKOUT, part), project.path('node_modules/warpweft', part), { recursive: true });
  }
});

test('all of its exports together pull in no Node code', async () => {
  const { metafile, outputFiles } = await bundleOf(project.write('all.js', "export * from 'warpweft';"));
  expect(Object.keys(metafile.inputs).filter((file) => file.includes('/imports/node/'))).toEqual([]);
  expect(outputFiles[0].text.match(/["'`]node:\w+|\w+\.node["'`]|createRequire/g)).toBeNull();
});

test('a bundle leaves out the backends that it does not use', async () => {
  const { metafile } = await bundleOf(project.write('some.js', "export { cpu, matmul } from 'warpweft';"));
  const files = Object.entries(Object.values(metafile.outputs)[0].inputs).filter(
    ([, input]) => input.bytesInOutput > 0,
  );
  const packages = new Set(files.map(([file]) => /packages\/(backend-\w+|ptx-opt)/.exec(file)?.[1]).filter(Boolean));
  expect([...packages]).toEqual(['backend-cpu']);
});

describe.skipIf(lacks('chromium', executablePath))('in Chromium', () => {
  test.each(Object.entries(bundlers))('the bundle that %s makes runs', async (_, bundle) => {
    const { code, warnings } = await bundle();
    expect(warnings).toEqual([]);
    expect(JSON.parse(await runInChromium(code))).toMatchObject(resultOn({ engine: 'wasm' }));
  });
});
