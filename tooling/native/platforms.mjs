// The platforms that have a package of addons.

/**
 * zig's name for each. The versions are at most the oldest that Node 20 runs on, but for macOS, where Metal needs 11.
 * `libc` is npm's name for the C library.
 */
export const PLATFORMS = {
  'linux-x64': { triple: 'x86_64-linux-gnu.2.17', libc: 'glibc' },
  'linux-arm64': { triple: 'aarch64-linux-gnu.2.17', libc: 'glibc' },
  'linux-x64-musl': { triple: 'x86_64-linux-musl', libc: 'musl' },
  'linux-arm64-musl': { triple: 'aarch64-linux-musl', libc: 'musl' },
  'darwin-x64': { triple: 'x86_64-macos.11.0' },
  'darwin-arm64': { triple: 'aarch64-macos.11.0' },
  'win32-x64': { triple: 'x86_64-windows-gnu' },
  'win32-arm64': { triple: 'aarch64-windows-gnu' },
};

const isMusl = process.platform === 'linux' && !process.report.getReport().header.glibcVersionRuntime;

/** That of the running Node, which under Rosetta is not the machine's. */
export const hostPlatform = `${process.platform}-${process.arch}${isMusl ? '-musl' : ''}`;

/** `os` and `arch` are as in `process`. */
export function describePlatform(name) {
  const [os, arch] = name.split('-');
  return { name, os, arch, ...PLATFORMS[name] };
}
