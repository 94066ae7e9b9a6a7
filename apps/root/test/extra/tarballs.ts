// The tarballs that a test file installs.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

import { beforeAll } from 'vitest';

import { CHECKOUT, newFolder, Project } from './project.js';

const PACK_TIMEOUT_MS = 2 * 3600_000;

export const PACKAGES = readdirSync(join(CHECKOUT, 'packages'));
export const { version } = JSON.parse(readFileSync(join(CHECKOUT, 'package.json'), 'utf8'));

/** Packs them before the tests, unless WARPWEFT_TARBALLS names a folder that has them. */
export function useTarballs(...packArguments: string[]) {
  const { CI, TURBO_CACHE_DIR, WARPWEFT_TARBALLS: given } = process.env;
  const folder = given ?? newFolder('tarballs');
  const pack = ['--prefix', CHECKOUT, 'run', 'pack', '--', ...packArguments, folder];
  if (!given) beforeAll(() => new Project({ CI, TURBO_CACHE_DIR }).run('npm', ...pack), PACK_TIMEOUT_MS);

  const tarballOf = (name: string) => join(folder, `${name === 'warpweft' ? name : `warpweft-${name}`}-${version}.tgz`);
  const installOffline = (project: Project, names: string[], ...flags: string[]) =>
    project.install('--ignore-scripts', '--offline', '--cache', newFolder('cache'), ...flags, ...names.map(tarballOf));
  return { folder, tarballOf, installOffline };
}
