// The files that each package ships.
import * as fs from 'node:fs';
import { dirname, join } from 'node:path';

import { build } from 'esbuild';
import ts from 'typescript';

import { bundleLibrary, bundleRoot } from './bundle.mjs';
import { command, root, write } from './packages.mjs';

/** The declarations that a package's entry points lead to. */
function publicDeclarations({ manifest, source }) {
  const declarationOf = (module) => module.replace(/\.js$/, '.d.ts');
  const modules = [manifest.exports, manifest.imports ?? {}].flatMap(Object.values).flatMap(Object.values);
  const files = new Set(modules.map((module) => declarationOf(join(source, module))));
  for (const file of files) {
    for (const { fileName } of ts.preProcessFile(fs.readFileSync(file, 'utf8')).importedFiles) {
      if (fileName.startsWith('.')) files.add(declarationOf(join(dirname(file), fileName)));
    }
  }
  return files;
}

/** Copies what the package has built, and adds its bundle in node/. */
export async function copyLibrary(library, target) {
  const declarations = publicDeclarations(library);
  const filter = (file) => !file.endsWith('.d.ts') || declarations.has(file);
  for (const part of library.manifest.files) {
    fs.cpSync(join(library.source, part), join(target, part), { recursive: true, filter });
  }
  // Reprinting drops the comments, which the declarations have too, and half of the indentation.
  const entryPoints = [join(target, 'dist/**/*.js')];
  await build({ entryPoints, outbase: target, outdir: target, allowOverwrite: true });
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
