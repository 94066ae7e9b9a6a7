// Where the addons of the running platform are.
import { existsSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';

const MAPPED_FILES = '/proc/self/maps';

let running: string | undefined;

/** A system may have both C libraries, so this asks which the process has loaded. `process.report` is slow to tell. */
function isMusl(): boolean {
  try {
    return process.platform === 'linux' && readFileSync(MAPPED_FILES, 'latin1').includes('/ld-musl-');
  } catch {
    return false; // A sandbox may hide /proc.
  }
}

/** Such as `darwin-arm64` or `linux-x64-musl`. */
export function platform(): string {
  return (running ??= `${process.platform}-${process.arch}${isMusl() ? '-musl' : ''}`);
}

export const packageName = (): string => `@warpweft/addons-${platform()}`;

/** The file that a checkout or an install from git has built, or else the one in the platform's package, if any. */
export function addonPath(name: string): string | undefined {
  try {
    const built = fileURLToPath(new URL(`../prebuilds/${platform()}/${name}.node`, import.meta.url));
    return existsSync(built) ? built : createRequire(import.meta.url).resolve(`${packageName()}/${name}.node`);
  } catch {
    return undefined; // Also in an application's CommonJS bundle, where a module has no URL.
  }
}
