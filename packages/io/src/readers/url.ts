// Files that `fetch` gets. Every request asks for a range, and a server that ignores it is read from the start.
import { invalidFile } from '@warpweft/tensor/internal/io';

import { changedWhileRead, FIRST_BYTES, type Intent, type Place, type Reader } from './reader.js';
import { StreamReader, type Span } from './stream.js';

const PARTIAL_CONTENT = 206;
const RANGE_NOT_SATISFIABLE = 416;

interface Download extends Span {
  readonly isRange: boolean;
  /** Of the whole file, or Infinity. */
  readonly byteLength: number;
  readonly etag: string | undefined;
  cancel(): Promise<void>;
}

export function urlPlace(url: URL): Place {
  const open = (name: string, intent: Intent): Promise<Reader> => openUrl(name, url, intent);
  if (url.protocol === 'data:' || url.protocol === 'blob:') return { label: `a ${url.protocol} URL`, open };
  return {
    // A password or a query may hold a secret, and messages end up in logs.
    label: `${url.protocol}//${url.host}${url.pathname}`,
    fileName: decodeName(url.pathname.slice(url.pathname.lastIndexOf('/') + 1)),
    open,
    beside: (segments) => urlPlace(new URL(`./${segments.map(encodeURIComponent).join('/')}${url.search}`, url)),
  };
}

function decodeName(segment: string): string {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}

async function openUrl(name: string, url: URL, { isPartial, signal }: Intent): Promise<Reader> {
  if (url.username || url.password) throw invalidFile({ name }, 'fetch takes no user name or password in a URL');
  let first = await download(name, url, 0, isPartial ? FIRST_BYTES : Infinity, signal);
  if (isPartial && first.isRange && first.byteLength === Infinity) {
    // Another origin may hide Content-Range. The length of a range with no end then tells the file's.
    await first.cancel();
    first = await download(name, url, 0, Infinity, signal);
  }
  const { byteLength, etag } = first;
  const reopen = async (start: number, end: number): Promise<Span> => {
    const next = await download(name, url, start, end, signal);
    const isResized = next.byteLength !== byteLength && next.byteLength + byteLength < Infinity;
    if (!isResized && (!etag || !next.etag || next.etag === etag)) return next;
    await next.cancel();
    throw changedWhileRead(name);
  };
  return new StreamReader(name, { byteLength, isSequential: !first.isRange || byteLength === Infinity }, reopen, first);
}

async function download(name: string, url: URL, start: number, end: number, signal?: AbortSignal): Promise<Download> {
  const failWith =
    (problem: string) =>
    (error: Error): never => {
      const reason = error.cause instanceof Error && error.cause.message ? error.cause : error;
      throw invalidFile({ name }, `${problem}: ${reason.message}`, error);
    };
  const range = `bytes=${start}-${end === Infinity ? '' : end - 1}`;
  const response = await fetch(url, { headers: { range }, signal }).catch(failWith('the request failed'));
  const body = (response.body as ReadableStream<Uint8Array> | null)?.getReader();
  const cancel = async (): Promise<void> => body?.cancel().catch(() => undefined);
  try {
    return {
      ...extentOf(name, response, start, end),
      etag: response.headers.get('etag')?.replace(/^W\//, ''),
      next: async () => (await body?.read().catch(failWith('the download was cut off')))?.value,
      cancel,
    };
  } catch (error) {
    await cancel();
    throw error;
  }
}

/** Which bytes of the file a response holds, when those from `start` to `end` were asked for. */
function extentOf(
  name: string,
  { ok, status, statusText, headers }: Response,
  start: number,
  end: number,
): Pick<Download, 'start' | 'end' | 'byteLength' | 'isRange'> {
  if (status === RANGE_NOT_SATISFIABLE)
    throw invalidFile({ name }, start === 0 ? 'the file is empty' : `the file is cut off before byte ${start}`);
  if (!ok) throw invalidFile({ name }, `the server answered ${status} ${statusText}`.trim());
  // The length of an encoded body is not that of its contents.
  const isEncoded = (headers.get('content-encoding') ?? 'identity') !== 'identity';
  const bodyBytes = isEncoded ? Infinity : countOf(headers.get('content-length'));
  if (status !== PARTIAL_CONTENT) return { start: 0, end: Infinity, byteLength: bodyBytes, isRange: false };

  const given = /^bytes (\d+)-(\d+)\/(.*)$/.exec(headers.get('content-range') ?? '');
  if (!given) {
    const byteLength = end === Infinity ? start + bodyBytes : Infinity;
    return { start, end: Math.min(end, start + bodyBytes), byteLength, isRange: true };
  }
  const [first, last, byteLength] = given.slice(1).map(countOf);
  if (first <= start && start <= last) return { start: first, end: last + 1, byteLength, isRange: true };
  throw invalidFile({ name }, `the server sent bytes ${first} to ${last}, when asked for those from ${start}`);
}

function countOf(text: string | null): number {
  return text && /^\d{1,15}$/.test(text) ? Number(text) : Infinity;
}
