// Fills the repository's dist/, which is all that an install from git ships:
//
//     dist/*.js, dist/node/          this package's entry points, for bundlers and for Node
//     dist/packages/<name>/          the published files of every workspace package that they need
//     dist/imports/<condition>/      where the root manifest's "#*" leads, for the packages' conditional imports
//
// The packages' imports of each other become relative, so that such an install needs nothing from a registry.
import * as fs from 'node:fs';
import { dirname, join, relative, sep } from 'node:path';

import ts from 'typescript';

import { nodeFileOf } from './bundle.mjs';
import { copyLibrary, copyRoot } from './copy.mjs';
import { CHECKOUT, command, libraries, packages, write } from './packages.mjs';

const OUTPUT = join(CHECKOUT, 'dist');
/** Those of "#*" in the root manifest. */
const CONDITIONS = ['node', 'default'];

const targetOf = ({ folder }) => join(OUTPUT, 'packages', folder);

function specifierOf(file, importer) {
  const path = relative(dirname(importer), file).replaceAll(sep, '/');
  return path.startsWith('../') ? path : `./${path}`;
}

/** What `specifier` becomes in a file of dist/. Node's bundles and the command import bundles. */
function relocate(specifier, importer) {
  const parts = relative(OUTPUT, importer).split(sep);
  const [folder, form] = parts[0] === 'packages' ? parts.slice(1) : [undefined, parts[0]];
  if (specifier.startsWith('#')) return `#${folder}/${specifier.slice(1)}`;
  const [, name, subpath] = /^(@warpweft\/[^/]+)(.*)$/.exec(specifier) ?? [];
  if (!name) return specifier;
  const library = packages.get(name);
  const isForNode = importer.endsWith('.js') && (form === 'node' || folder === command.folder);
  const file = isForNode ? `node/${nodeFileOf(`.${subpath}`)}` : library?.manifest.exports[`.${subpath}`]?.default;
  if (!library || !file) throw new Error(`${importer} imports ${specifier}, which none of the dependencies exports`);
  return specifierOf(join(targetOf(library), file), importer);
}

function relocateImports(file) {
  let text = fs.readFileSync(file, 'utf8');
  const imports = ts.preProcessFile(text).importedFiles.toSorted((first, second) => second.pos - first.pos);
  for (const { fileName, pos } of imports) {
    const start = text.indexOf(fileName, pos);
    text = text.slice(0, start) + relocate(fileName, file) + text.slice(start + fileName.length);
  }
  fs.writeFileSync(file, text);
}

function forwardConditionalImports(library) {
  const { manifest, folder } = library;
  for (const [key, choices] of Object.entries(manifest.imports ?? {})) {
    if (Object.keys(choices).join() !== CONDITIONS.join()) {
      throw new Error(`${key} of ${manifest.name} must have the conditions ${CONDITIONS.join(' and ')}, and no others`);
    }
    for (const condition of CONDITIONS) {
      const stem = join(OUTPUT, 'imports', condition, folder, key.slice(1));
      const text = `export * from '${specifierOf(join(targetOf(library), choices[condition]), stem)}';\n`;
      for (const extension of ['.js', '.d.ts']) write(stem + extension, text);
    }
  }
}

fs.rmSync(OUTPUT, { recursive: true, force: true });
await Promise.all([copyRoot(OUTPUT), ...libraries.map((library) => copyLibrary(library, targetOf(library)))]);
for (const file of fs.readdirSync(OUTPUT, { recursive: true })) {
  if (/\.(js|d\.ts)$/.test(file)) relocateImports(join(OUTPUT, file));
}
libraries.forEach(forwardConditionalImports);

// A machine without a compiler has no addons.
const addons = packages.get('@warpweft/addons');
const built = join(addons.source, 'prebuilds');
if (fs.existsSync(built)) fs.cpSync(built, join(targetOf(addons), 'prebuilds'), { recursive: true });
