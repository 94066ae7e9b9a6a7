// Node takes longer to find and link a small module than to run it, so each package ships a second form, of a few
// large files. Bundlers get the small modules, of which they can drop more.
import { join, resolve } from 'node:path';

import { build } from 'esbuild';

/** By package: an async function that many programs never call, and its module, which loads at the first call. */
const ON_DEMAND = {
  'backend-cpu': { name: 'openWasmEngine', module: 'wasm/open.js' },
  'backend-cuda': { name: 'cuda', module: 'cuda.js' },
  'backend-metal': { name: 'metal', module: 'metal.js' },
  'backend-webgpu': { name: 'webgpu', module: 'device.js' },
};

/** Each entry point's bundle is named for its subpath. */
export const bundleNameOf = (subpath) => (subpath === '.' ? 'index' : subpath.slice(2).replaceAll('/', '-'));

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

/** A package's entry points share chunks, and other packages stay imports, so no module exists twice. */
export async function bundleForNode({ manifest, source, folder }, outdir) {
  await build({
    absWorkingDir: source,
    entryPoints: Object.entries(manifest.exports).map(([subpath, files]) => ({
      in: files.default,
      out: bundleNameOf(subpath),
    })),
    outdir,
    bundle: true,
    splitting: true,
    format: 'esm',
    platform: 'node',
    target: 'node20',
    external: ['@warpweft/*'],
    plugins: folder in ON_DEMAND ? [loadOnDemand(join(source, 'dist'), ON_DEMAND[folder])] : [],
  });
}
