// Node takes longer to find and link a small module than to run it, so each package ships a second form, in node/:
//
//     bundle.js        all of the package, with the names of all its entry points. Other packages import this directly
//     index.js, …      for each entry point, its own names from the bundle
//
// Bundlers get the small modules instead, of which they can drop more.
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';

import { build } from 'esbuild';

import { packages, write } from './packages.mjs';

export const BUNDLE = './internal/bundle';

/** By package: an async function that many programs never call, and its module, which loads at the first call. */
const ON_DEMAND = {
  'backend-cpu': { name: 'openWasmEngine', module: 'wasm/open.js' },
  'backend-cuda': { name: 'cuda', module: 'cuda.js' },
  'backend-metal': { name: 'metal', module: 'metal.js' },
  'backend-webgpu': { name: 'webgpu', module: 'device.js' },
};

/** The file in node/ that a subpath of the exports leads to. */
export const nodeFileOf = (subpath) =>
  `${{ '.': 'index', [BUNDLE]: 'bundle' }[subpath] ?? subpath.slice(2).replaceAll('/', '-')}.js`;

/** The text of a module that takes an entry point's names from `bundle`. */
async function reexport({ manifest, source }, subpath, bundle) {
  const names = Object.keys(await import(pathToFileURL(join(source, manifest.exports[subpath].default))));
  return `export { ${names.join(', ')} } from '${bundle}';\n`;
}

const importBundles = {
  name: 'siblings',
  setup(bundler) {
    bundler.onResolve({ filter: /^@warpweft\// }, ({ path, namespace }) =>
      namespace === 'sibling' ? { path, external: true } : { path, namespace: 'sibling' },
    );
    bundler.onLoad({ filter: /./, namespace: 'sibling' }, async ({ path }) => {
      const [, name, subpath] = /^(@warpweft\/[^/]+)(.*)$/.exec(path);
      return { contents: await reexport(packages.get(name), `.${subpath}`, name + BUNDLE.slice(1)) };
    });
  },
};

/** The worker's text is one large string, which a bundle would only repeat. */
const shareWorkerSource = {
  name: 'worker-source',
  setup(bundler) {
    bundler.onResolve({ filter: /^\.\/source\.js$/ }, () => ({
      path: '../dist/wasm/threads/source.js',
      external: true,
    }));
  },
};

function loadOnDemand(dist, { name, module }) {
  const namespace = 'on-demand';
  const contents = `export const ${name} = async (...args) => (await import('./${module}')).${name}(...args);`;
  return {
    name: namespace,
    setup(bundler) {
      bundler.onResolve({ filter: /^\./, namespace: 'file' }, ({ path, resolveDir }) =>
        resolve(resolveDir, path) === join(dist, module) ? { path: module, namespace } : undefined,
      );
      bundler.onLoad({ filter: /./, namespace }, () => ({ contents, resolveDir: dist }));
    },
  };
}

function bundle({ source, folder }, outdir, entries) {
  const plugins = [
    importBundles,
    ...(folder === 'backend-cpu' ? [shareWorkerSource] : []),
    ...(folder in ON_DEMAND ? [loadOnDemand(join(source, 'dist'), ON_DEMAND[folder])] : []),
  ];
  const settings = {
    bundle: true,
    splitting: true,
    format: 'esm',
    platform: 'node',
    target: 'node20',
    // Names stay, for stack traces.
    minifySyntax: true,
    minifyWhitespace: true,
    lineLimit: 120,
  };
  return build({ ...settings, ...entries, absWorkingDir: source, outdir, plugins });
}

export async function bundleLibrary(library, outdir) {
  const entries = Object.entries(library.manifest.exports);
  const contents = entries.map(([, files]) => `export * from '${files.default}';`).join('\n');
  await bundle(library, outdir, { stdin: { contents, resolveDir: library.source }, entryNames: 'bundle' });
  for (const [subpath] of entries) {
    write(join(outdir, nodeFileOf(subpath)), await reexport(library, subpath, `./${nodeFileOf(BUNDLE)}`));
  }
}

/** The root's entry points stay apart, since each leads to other packages. */
export function bundleRoot(root, outdir) {
  return bundle(root, outdir, { entryPoints: Object.values(root.manifest.exports).map((files) => files.default) });
}
