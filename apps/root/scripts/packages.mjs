// The workspace packages that the root package is made of, and the files that each of them ships.
import * as fs from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

import { bundleForNode } from './bundle.mjs';

const HERE = fileURLToPath(new URL('..', import.meta.url));
export const CHECKOUT = join(HERE, '..', '..');

export const readManifest = (directory) => JSON.parse(fs.readFileSync(join(directory, 'package.json'), 'utf8'));

export function write(file, text) {
  fs.mkdirSync(dirname(file), { recursive: true });
  fs.writeFileSync(file, text);
}

/** The workspace packages that the one in `directory` needs at run time, by name, however deep. */
function findPackages(directory, found = new Map()) {
  for (const name of Object.keys(readManifest(directory).dependencies ?? {})) {
    if (!name.startsWith('@warpweft/') || found.has(name)) continue;
    const source = fs.realpathSync(join(directory, 'node_modules', name));
    found.set(name, { manifest: readManifest(source), source, folder: basename(name) });
    findPackages(source, found);
  }
  return found;
}

export const packages = findPackages(HERE);
export const command = packages.get('@warpweft/cli');
export const libraries = [...packages.values()].filter((one) => one !== command);
export const root = { manifest: readManifest(CHECKOUT), source: HERE, folder: 'root' };

/** Copies what the package has built, and adds its bundle in node/. */
export async function copyLibrary(library, target) {
  for (const part of library.manifest.files) {
    fs.cpSync(join(library.source, part), join(target, part), { recursive: true });
  }
  await bundleForNode(library, join(target, 'node'));
}

/** The root package's entry points go to dist/ and dist/node/, and the command to dist/packages/cli/. */
export async function copyRoot(dist) {
  fs.cpSync(join(root.source, 'dist'), dist, { recursive: true });
  await bundleForNode(root, join(dist, 'node'));
  const target = join(dist, 'packages', command.folder);
  fs.cpSync(join(command.source, 'dist'), join(target, 'dist'), { recursive: true });
  // The command reads its version from its manifest.
  write(join(target, 'package.json'), JSON.stringify({ type: 'module', version: command.manifest.version }));
  // npm would see to this, but not where it finds the command's link in place, as in a global install from git.
  fs.chmodSync(join(dist, '..', root.manifest.bin.warpweft), 0o755);
}
