// A web server on the loopback address, with the habits of real ones.
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { gzipSync } from 'node:zlib';

import { onTestFinished } from 'vitest';

export const HABITS = ['ranges', 'short ranges', 'hidden ranges', 'no ranges', 'no length', 'gzip'] as const;
export type Habit = (typeof HABITS)[number];

const SHORT_RANGE_BYTES = 300_000;

/** Lasts until the end of the test. Gives the URL of a path. */
export async function listen(respond: (request: IncomingMessage, response: ServerResponse) => void) {
  const server = createServer(respond).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return (path: string) => `http://127.0.0.1:${(server.address() as AddressInfo).port}/${path}`;
}

export async function serve(files: Record<string, string | Uint8Array>, habit: Habit = 'ranges') {
  const log = { requests: [] as string[], bytes: 0 };
  const urlOf = await listen(({ url = '', headers }, response) => {
    log.requests.push(url);
    const path = decodeURIComponent(url.slice(1).split('?')[0]);
    if (!Object.hasOwn(files, path)) return void response.writeHead(404).end();
    let body = Buffer.from(files[path]);
    response.setHeader('access-control-allow-origin', '*');
    if (habit === 'gzip') {
      body = gzipSync(body, { level: 0 });
      response.setHeader('content-encoding', 'gzip');
    } else if (headers.range && !habit.startsWith('no ')) {
      const [, first, last] = /^bytes=(\d+)-(\d*)$/.exec(headers.range)!;
      const most = habit === 'short ranges' ? SHORT_RANGE_BYTES : Infinity;
      const [start, end] = [+first, Math.min(last ? +last + 1 : Infinity, body.length, +first + most)];
      if (start >= end) return void response.writeHead(416).end();
      // A page of another origin sees this header only if the server exposes it.
      if (habit !== 'hidden ranges') response.setHeader('content-range', `bytes ${start}-${end - 1}/${body.length}`);
      response.statusCode = 206;
      body = body.subarray(start, end);
    }
    log.bytes += body.length;
    if (habit !== 'no length') response.setHeader('content-length', body.length);
    response.write(body);
    response.end();
  });
  return { urlOf, log };
}
