import { once } from 'node:events';
import { chmodSync, existsSync, readFileSync, statSync } from 'node:fs';
import { get } from 'node:http';
import { dirname, join } from 'node:path';
import { createInterface } from 'node:readline';
import { expect, onTestFinished, test } from 'vitest';
import { WebSocket } from 'ws';
import { linesOf, writeTree } from '../support/files.ts';
import { createHost, startHost } from '../support/host.ts';
import { openPage, serve } from '../support/web.ts';

const tokenIn = (url) => new URL(url).hash.replace('#token=', '');

/** The first thing that the server says: a message, a closing code or a refusal of the handshake. */
function knock({ origin }, token, headers = { origin }) {
  const socket = new WebSocket(`${origin}/socket`, ['sal', token], { headers });
  onTestFinished(() => socket.terminate());
  const first = new Promise((resolve) => {
    socket.on('message', (data) => resolve(Object.keys(JSON.parse(data))[0]));
    socket.on('close', resolve).on('error', ({ message }) => resolve(message));
  });
  return Object.assign(first, { socket });
}

test('only its own page, with the token of this start, reaches the daemon', async (context) => {
  const host = await startHost();
  await host.run({ steps: [{ command: 'true' }] }, undefined, { name: 'private' });
  const web = await serve(host);
  const [token, { port, hostname }] = [tokenIn(web.url), new URL(web.url)];
  const fetched = async (path, headers) => (await once(get(web.origin, { path, headers }), 'response'))[0].resume();
  const rebound = { host: `rebound.invalid:${port}`, origin: `http://rebound.invalid:${port}` };

  expect(hostname).toBe('127.0.0.1');
  expect((await fetched('/runs')).headers['content-security-policy']).toMatch(
    /^default-src 'none'; script-src 'self';/,
  );
  expect((await fetched('/', rebound)).statusCode).toBe(403);
  expect((await fetched('/../serve.js')).statusCode).toBe(404);
  expect((await fetched('/main.js', { range: 'bytes=5-2' })).statusCode).toBe(200);
  expect(await knock(web, 'wrong')).toBe(4401);
  for (const headers of [{}, { origin: 'http://127.0.0.1:1' }, rebound]) {
    expect(await knock(web, token, headers)).toContain('403');
  }
  const allowed = knock(web, token);
  expect(await allowed).toBe('hosts');
  const replies = [];
  allowed.socket.on('message', (data) => replies.push(JSON.parse(data).error?.code));
  allowed.socket.send(JSON.stringify({ id: 1, host: '', method: 'daemon.stop', params: {} }));
  await expect.poll(() => replies, { timeout: 30_000 }).toContain('not_allowed');
  allowed.socket.send('not JSON');
  expect((await once(allowed.socket, 'close'))[0]).toBe(1007);
  expect(await host.json('web', '--port', port)).toMatchObject({
    exitCode: 3,
    error: { hint: expect.stringContaining('--port') },
  });

  const tab = await openPage(context, { ...web, url: `${web.origin}/runs` });
  await tab.sees('This page needs its key');
  await tab.expectAccessible();
  const second = await tab.newTab(web.url);
  await tab.sees('private');
  expect(second.page.url()).toBe(`${web.origin}/`);

  await web.stop();
  await tab.sees('sal web is not answering');
  const again = await serve(host, ['--port', port]);
  await tab.sees('This page needs its key');
  await second.page.goto(again.url);
  await tab.sees('private');
});

test('the browser is opened through a private file, so that no command line holds the token', async () => {
  const host = createHost();
  const [bin, calls] = [host.path('bin'), host.path('calls')];
  for (const name of ['open', 'xdg-open']) {
    chmodSync(join(writeTree(bin, { [name]: `#!/bin/sh\necho "$@" >> ${calls}\n` }), name), 0o755);
  }
  const web = host.sal('web', '--port', 0, { env: { PATH: bin } });
  onTestFinished(() => web.kill());
  const [url] = await once(createInterface(web.stdout), 'line');
  await expect.poll(() => linesOf(calls), { timeout: 30_000 }).toHaveLength(1);

  const [file] = linesOf(calls);
  expect(file).not.toContain(tokenIn(url));
  expect(readFileSync(file, 'utf8')).toContain(url);
  expect([file, dirname(file)].map((path) => statSync(path).mode & 0o077)).toEqual([0, 0]);
  web.kill('SIGINT');
  expect([(await web).exitCode, existsSync(file)]).toEqual([0, false]);
});
