// The files that each package ships.
import * as fs from 'node:fs';
import { join } from 'node:path';

import { bundleLibrary, bundleRoot } from './bundle.mjs';
import { command, root, write } from './packages.mjs';

/** Copies what the package has built, and adds its bundle in node/. */
export async function copyLibrary(library, target) {
  for (const part of library.manifest.files) {
    fs.cpSync(join(library.source, part), join(target, part), { recursive: true });
  }
  await bundleLibrary(library, join(target, 'node'));
}

/** The root package's entry points go to dist/ and dist/node/, and the command to dist/packages/cli/. */
export async function copyRoot(dist) {
  fs.cpSync(join(root.source, 'dist'), dist, { recursive: true });
  await bundleRoot(root, join(dist, 'node'));
  const target = join(dist, 'packages', command.folder);
  fs.cpSync(join(command.source, 'dist'), join(target, 'dist'), { recursive: true });
  // The command reads its version from its manifest.
  write(join(target, 'package.json'), JSON.stringify({ type: 'module', version: command.manifest.version }));
  // npm would see to this, but not where it finds the command's link in place, as in a global install from git.
  fs.chmodSync(join(dist, '..', root.manifest.bin.warpweft), 0o755);
}
