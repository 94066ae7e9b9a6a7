// Programs that run beside a test: a browser, and a registry on loopback.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';

import { expect, onTestFinished } from 'vitest';

import { newFolder, Project } from '../project.js';

const ISOLATION = { 'Cross-Origin-Opener-Policy': 'same-origin', 'Cross-Origin-Embedder-Policy': 'require-corp' };
const PAGE = `<script>onerror = (message) => fetch('/', { method: 'POST', body: JSON.stringify({ failures: [message] }) })</script>
  <script type="module" src="/main.js"></script>`;

/** In a process group of its own, which ends with the test. */
function start([command, ...args]: string[], env = {}) {
  const child = spawn(command, args, { detached: true, stdio: 'ignore', env: { ...process.env, ...env } });
  onTestFinished(() => void (child.exitCode === null && process.kill(-child.pid!, 'SIGKILL')));
  return child;
}

async function listen(listener?: RequestListener) {
  const server = createServer(listener).listen(0, '127.0.0.1');
  await once(server, 'listening');
  return { server, address: `127.0.0.1:${(server.address() as AddressInfo).port}` };
}

/** Opens a page that runs `code`, and gives what it posts back. The browser's command takes the address last. */
export async function postedBy(browser: string[], env: object, code: string) {
  let receive: (body: Promise<string>) => void;
  const { server, address } = await listen((request, response) => {
    if (request.method === 'POST') return receive(text(request));
    const [type, body] = request.url === '/main.js' ? ['text/javascript', code] : ['text/html', PAGE];
    response.writeHead(200, { ...ISOLATION, 'Content-Type': `${type}; charset=utf-8` }).end(body);
  });
  onTestFinished(() => void server.close().closeAllConnections());
  return new Promise<string>((resolve, reject) => {
    receive = resolve;
    const child = start([...browser, `http://${address}/`], { HOME: newFolder('home'), ...env });
    child.on('exit', (status) => reject(new Error(`${browser.join(' ')} ended with ${status}`)));
  });
}

/** An empty registry that knows of no other. Gives the environment in which npm uses it, and no settings of the user's. */
export async function startRegistry(verdaccio: string) {
  const { server, address } = await listen();
  await once(server.close(), 'close');
  const home = new Project();
  const config = {
    storage: home.path('storage'),
    packages: { '**': { access: '$all', publish: '$all' } },
    web: { enable: false },
  };
  start([
    process.execPath,
    verdaccio,
    '--listen',
    address,
    '--config',
    home.write('config.yaml', JSON.stringify(config)),
  ]);
  const url = `http://${address}/`;
  await expect.poll(async () => (await fetch(`${url}-/ping`)).ok, { timeout: 120_000, interval: 500 }).toBe(true);
  // npm publishes only with a token, and this registry asks for none.
  const settings = home.write('npmrc', `//${address}/:_authToken=none\n`);
  const env = { npm_config_registry: url, npm_config_userconfig: settings, npm_config_cache: home.path('cache') };
  return { url, env: { ...env, npm_config_noproxy: '127.0.0.1' } };
}
