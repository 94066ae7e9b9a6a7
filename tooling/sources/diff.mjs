// Compares the source that two versions generate, so that a refactoring can show that it changed none.
import { execFileSync, spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';

const USAGE = `Usage: npm run diff-sources -- BEFORE [AFTER] [--only PATTERN] [--patch] [--out FOLDER]

BEFORE and AFTER are each a commit, or the folder of a built checkout. AFTER defaults to this checkout, as last built.
  --only   keeps the problems that match, such as '^ptx' or 'wasm/x86/conv/float32'
  --patch  prints the changed lines too
  --out    where the sources are written, under before/ and after/; build/sources by default
Exits with 0 if nothing changed, 1 if something did, and 2 if there was no comparison.`;

const root = fileURLToPath(new URL('../..', import.meta.url));
const here = process.env.INIT_CWD ?? process.cwd();
const run = (command, args, options) => execFileSync(command, args, { stdio: ['ignore', 2, 2], ...options });

function withCheckout(version, use) {
  if (existsSync(resolve(here, version, 'packages'))) return use(resolve(here, version));
  const found = spawnSync('git', ['rev-parse', '--verify', '--quiet', `${version}^{commit}`], { cwd: root });
  if (found.status !== 0) throw new Error(`${version} is neither a commit nor a checkout`);
  const cwd = mkdtempSync(join(tmpdir(), 'warpweft-sources-'));
  try {
    run('git', ['clone', '--quiet', '--shared', '--no-checkout', root, cwd]);
    run('git', ['checkout', '--quiet', '--detach', String(found.stdout).trim()], { cwd });
    const env = { TURBO_CACHE_DIR: join(root, '.turbo', 'cache'), ...process.env, WARPWEFT_NO_ADDONS: '1' };
    run(process.execPath, ['tooling/run.mjs', 'build', '--filter=./packages/*'], { cwd, env });
    return use(cwd);
  } finally {
    rmSync(cwd, { recursive: true, force: true });
  }
}

/** Writes a version's sources into `folder`, and prints a hash for each language. */
function list(version, folder, pattern) {
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  const program = fileURLToPath(new URL('list.mjs', import.meta.url));
  withCheckout(version, (checkout) => run(process.execPath, [program, checkout, folder, pattern]));
  const languages = readdirSync(folder).sort();
  if (languages.length === 0) throw new Error(`no problem matches ${pattern}`);
  for (const language of languages) {
    const pathOf = (name) => join(folder, language, name);
    const names = readdirSync(pathOf(''), { recursive: true }).filter((name) => statSync(pathOf(name)).isFile());
    const hash = createHash('sha256');
    for (const name of names.sort()) hash.update(name).update(readFileSync(pathOf(name)));
    console.log(`${hash.digest('hex').slice(0, 16)}  ${language}, ${names.length} files, of ${version}`);
  }
}

try {
  const options = { only: { type: 'string' }, patch: { type: 'boolean' }, out: { type: 'string' } };
  const { values, positionals } = parseArgs({ options, allowPositionals: true });
  const [before, after = root, ...extra] = positionals;
  if (!before || extra.length > 0) throw new Error('expected one or two versions');
  const cwd = values.out ? resolve(here, values.out) : join(root, 'build', 'sources');
  list(before, join(cwd, 'before'), values.only ?? '');
  list(after, join(cwd, 'after'), values.only ?? '');
  const format = ['--stat=160', '--compact-summary', ...(values.patch ? ['--patch'] : [])];
  const diff = ['--no-pager', 'diff', '--no-index', '--no-renames', '--exit-code', ...format, 'before', 'after'];
  process.exitCode = spawnSync('git', diff, { cwd, stdio: 'inherit' }).status ?? 2;
  if (process.exitCode === 0) console.log('No source changed.');
} catch (error) {
  console.error(`diff-sources: ${error.message}\n\n${USAGE}`);
  process.exitCode = 2;
}
