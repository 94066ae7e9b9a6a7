// What the backends share in opening a device.
import { WarpweftError } from '@warpweft/dtype';
import { printable, show } from '@warpweft/dtype/internal';

import { invalidArgument } from '../options.js';

export function unavailable(backend: string, problem: string, cause?: unknown): WarpweftError {
  return new WarpweftError('BACKEND_UNAVAILABLE', `${backend}: ${problem}`, cause === undefined ? {} : { cause });
}

/** The first line of what a loader or a driver threw, for a message of ours. */
export function reasonOf(error: unknown): string {
  return printable(String((error as Partial<Error> | undefined)?.message ?? error).split('\n')[0]);
}

/** An optional object from outside, such as a driver, which is known by one of its methods. */
export function checkKind<Kind>(
  operation: string,
  name: string,
  value: unknown,
  { kind, method }: { readonly kind: string; readonly method: keyof Kind },
): Kind | undefined {
  if (value === undefined || typeof (value as Kind | null)?.[method] === 'function') return value as Kind | undefined;
  throw invalidArgument(operation, `${name} must be ${kind}, got ${show(value)}`);
}
