// What takes the compiler: the types of the samples, and the reference against the packages' declarations.
import ts from 'typescript';
import { describe, expect, test } from 'vitest';

import { compile } from './support/compiler.js';
import { packageManifests, rootManifest } from './support/manifests.js';
import { codeIn, Page, tokensIn } from './support/markdown.js';
import { samples } from './support/samples.js';

/** docs/api.md says that these may change between releases. */
const UNSTABLE = /addons|\/(internal|kernel|gpu)\b/;
/** Plain data, whose fields the reference leaves to the declarations. */
const SELF_DESCRIBING = /[\\/](tree|descriptors?|window|vectors|driver|interface|simulated-driver)\.d\.ts$/;

const stableEntriesOf = ({ name, exports }: { name: string; exports: object }) =>
  Object.keys(exports)
    .map((path) => name + path.slice(1))
    .filter((entry) => !UNSTABLE.test(entry) && !entry.endsWith('.json'));

const entryPoints = packageManifests.flatMap(stableEntriesOf);
const rootEntryPoints = stableEntriesOf(rootManifest);
const allEntryPoints = [...entryPoints, ...rootEntryPoints];

const { program, files } = await compile([
  ...allEntryPoints.map((entry) => `export * from '${entry}';`),
  ...samples.map(({ code }) => code),
]);
const checker = program.getTypeChecker();

test.each(samples.map(({ place }, index) => [place, files[allEntryPoints.length + index]] as const))(
  '%s type-checks',
  (_, file) => {
    const problems = [...program.getSyntacticDiagnostics(file), ...program.getSemanticDiagnostics(file)];
    expect(problems.map(({ messageText }) => ts.flattenDiagnosticMessageText(messageText, ' '))).toEqual([]);
  },
);

const exportsOf = (entry: string) =>
  checker.getExportsOfModule(checker.getSymbolAtLocation(files[allEntryPoints.indexOf(entry)])!);
const namesOf = (entry: string) => exportsOf(entry).map(({ name }) => name);
const targetOf = (symbol: ts.Symbol) =>
  symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol;

/** The public members of a class, an interface or an object type. */
function membersOf(exported: ts.Symbol) {
  const type = checker.getDeclaredTypeOfSymbol(targetOf(exported));
  const isDescribed = (declaration: ts.Declaration) => {
    const file = declaration.getSourceFile();
    const isHidden = ts.getCombinedModifierFlags(declaration) & ts.ModifierFlags.NonPublicAccessibilityModifier;
    return !isHidden && !SELF_DESCRIBING.test(file.fileName) && !program.isSourceFileDefaultLibrary(file);
  };
  const members = type.getProperties().filter(({ declarations }) => declarations?.every(isDescribed));
  return members.map(({ name }) => name).filter((name) => /^[a-z]/.test(name));
}

const api = new Page('docs/api.md');
const index = api.tableUnder('The packages');
const rootIndex = api.tableUnder('The root package');

test('the reference lists exactly the stable entry points', () => {
  expect(index.rows.flatMap(([entry]) => codeIn(entry.tokens)).sort()).toEqual(entryPoints.toSorted());
  expect(rootIndex.rows.flatMap(([entry]) => codeIn(entry.tokens))).toEqual(rootEntryPoints);
});

test.each(rootIndex.rows.map((row) => row.map(({ tokens }) => codeIn(tokens))))(
  '%s exports exactly what the reference lists',
  ([entry], included, own) => {
    const listed = [...included.flatMap((name) => namesOf(`@warpweft/${name}`)), ...own];
    expect(new Set(namesOf(entry))).toEqual(new Set(listed));
  },
);

describe.each(entryPoints)('%s', (entry) => {
  const exported = exportsOf(entry);
  const [title, values, types] = index.rows.find(([cell]) => codeIn(cell.tokens)[0] === entry) ?? [];

  test('exports exactly what the reference lists', async () => {
    const actual = Object.keys(await import(entry)).sort();
    expect(codeIn(values.tokens).sort()).toEqual(actual);
    expect(codeIn(types.tokens).sort()).toEqual(
      namesOf(entry)
        .filter((name) => !actual.includes(name))
        .sort(),
    );
  });

  test('has every value, option and member described', () => {
    const page = new Page(api.resolve(tokensIn(title.tokens, 'link')[0].href).path);
    const prose = [...api.tokens, ...(page.path === api.path ? [] : page.tokens)].filter((token) => token !== index);
    const code = [...codeIn(prose), ...tokensIn(prose, 'code').map(({ text }) => text)];
    const described = new Set(code.join(' ').match(/\w+/g));
    const names = new Set([
      ...codeIn(values.tokens),
      ...exported.filter(({ name }) => !name.endsWith('Descriptor')).flatMap(membersOf),
    ]);
    expect([...names].filter((name) => !described.has(name))).toEqual([]);
  });
});
