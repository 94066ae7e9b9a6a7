// The system's Metal, through the addon. native/binding.cpp is the other side.
import { release } from 'node:os';

import { addonPath, requireAddon } from '@warpweft/addons';
import { WarpweftError, type ErrorCode } from '@warpweft/dtype';
import { printable } from '@warpweft/dtype/internal';
import { unavailable } from '@warpweft/tensor/internal';

import type { MetalDriver, MetalSession } from '../driver.js';

interface Addon {
  /** The first session loads `libraries`, and looks for the runtime's and Metal's functions in them. */
  Session: new (libraries: readonly string[], makeError: (code: ErrorCode, message: string) => Error) => MetalSession;
}

/** In a program without windows, Metal has no default device unless Core Graphics is loaded. */
const SYSTEM_LIBRARIES = [
  '/usr/lib/libobjc.A.dylib',
  '/System/Library/Frameworks/Foundation.framework/Foundation',
  '/System/Library/Frameworks/CoreGraphics.framework/CoreGraphics',
  '/System/Library/Frameworks/Metal.framework/Metal',
];

/** Of macOS 11, the first with version 2.3 of the shading language. */
const LEAST_DARWIN_VERSION = 20;

export const systemDriver: MetalDriver = {
  open() {
    if (process.platform !== 'darwin') {
      throw unavailable('metal', `Metal needs macOS, and this is ${process.platform}; use cpu(), webgpu() or cuda()`);
    }
    if (parseInt(release()) < LEAST_DARWIN_VERSION) throw unavailable('metal', 'this backend needs macOS 11 or later');
    return openSession(addonPath('warpweft_metal'), SYSTEM_LIBRARIES);
  },
};

export function openSession(path: string | undefined, libraries: readonly string[]): MetalSession {
  const { Session } = requireAddon('metal', path) as Addon;
  return new Session(libraries, (code, message) => new WarpweftError(code, `metal: ${printable(message)}`));
}
