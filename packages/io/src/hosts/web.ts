// Where there is no file system, every string is a URL.
import type { Place } from '../readers/reader.js';
import { urlPlace } from '../readers/url.js';

/** Throws a TypeError for a malformed URL. */
export function placeAt(address: string | URL): Place {
  // A request resolves a relative URL against the page, or against a worker's script.
  return urlPlace(new URL(typeof address === 'string' ? new Request(address).url : address));
}
