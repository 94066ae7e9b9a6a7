// The tests of apps/root load real addons from installed packages, whole and damaged.
import { hostPlatform } from '@warpweft/tooling/platforms';
import { expect, test, vi } from 'vitest';

import { addonPath, platform, requireAddon } from '../src/index.js';

test('it names the platform as the build does', () => {
  expect(platform()).toBe(hostPlatform);
});

test.runIf(process.platform === 'linux')('it tells musl from glibc', async () => {
  const maps = '7f1c2a400000-7f1c2a414000 r--p 00000000 00:2f 917 /lib/ld-musl-x86_64.so.1\n';
  vi.resetModules();
  vi.doMock('node:fs', () => ({ readFileSync: () => maps }));
  expect((await import('../src/find.js')).platform()).toBe(`linux-${process.arch}-musl`);
});

test('an addon that is missing is refused with the name of its package', () => {
  const message = expect.stringMatching(new RegExp(`^cpu: .*not installed.*@warpweft/addons-${hostPlatform}`));
  expect(() => requireAddon('cpu', addonPath('absent'))).toThrow(
    expect.objectContaining({ code: 'BACKEND_UNAVAILABLE', message }),
  );
});
