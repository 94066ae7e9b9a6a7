// The workspace packages that the root package is made of.
import * as fs from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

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
