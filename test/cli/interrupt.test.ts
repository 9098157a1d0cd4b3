import { once } from 'node:events';
import { readdirSync, truncateSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { expect, test } from 'vitest';
import { statePaths } from '../../dist/base/state-paths.js';
import { startHost } from '../support/host.ts';

const plan = { steps: [{ command: 'true' }] };
const patiently = { interval: 5, timeout: 120_000 };
const asideIn = (host, kind) => readdirSync(statePaths(host.state).scratch).filter((name) => name.startsWith(kind));
const awaitAside = (host, kind, count) => expect.poll(() => asideIn(host, kind), patiently).toHaveLength(count);

function largeSource(host, bytes) {
  const source = host.workspace({ large: '' });
  truncateSync(join(source, 'large'), bytes);
  return source;
}

/** Sends one request on a socket of its own. */
function sendRaw(host, method, params) {
  const socket = connect({ path: statePaths(host.state).socket, allowHalfOpen: true });
  const line = (id, request) => `${JSON.stringify({ jsonrpc: '2.0', id, ...request })}\n`;
  socket.write(line(1, { method: 'hello', params: { protocol: 1 } }) + line(2, { method, params }));
  return socket;
}

async function replyOn(socket) {
  for await (const line of createInterface({ input: socket })) {
    if (JSON.parse(line).id === 2) {
      return JSON.parse(line);
    }
  }
}

test('Ctrl-C during a capture withdraws the request, and says so', async () => {
  const host = await startHost();
  const cwd = largeSource(host, 2 ** 30);
  const { session } = await host.client.mutate('sessions.create', { cwd });
  const { task } = await host.client.mutate('tasks.create', { session_id: session.id, plan });
  await host.client.mutate('schedules.add', { cwd: host.workspace(), name: 'kept', plan });
  for (const words of [
    ['run', '--', 'true'],
    ['jobs', 'create', task.id, '--revision', 1],
    ['schedules', 'add', '--name', 'new', '--source', 'frozen', '--every', '1h', '--', 'true'],
    ['schedules', 'replace', 'kept', '--cwd', cwd],
  ]) {
    const command = host.sal(...words, { cwd });
    await Promise.race([awaitAside(host, 'pack', 1), command]);
    command.kill('SIGINT');
    expect(await command).toMatchObject({ exitCode: 130, stderr: expect.stringContaining('nothing will run') });
    expect(asideIn(host, 'pack')).toEqual([]);
  }
  expect((await host.client.query('jobs.list', {})).items).toEqual([]);
  expect((await host.client.query('schedules.list', {})).items).toMatchObject([{ name: 'kept', revision: 1 }]);
});

test('whenever a withdrawal comes, the reply tells the truth', async () => {
  const host = await startHost();
  const cwd = host.workspace();
  const accepted = [];
  for (let trips = 0; trips < 2000 && accepted.length < 3; trips += 1 + Math.floor(trips / 4)) {
    const withdrawal = new AbortController();
    const submitted = host.client.mutate('jobs.submit', { cwd, plan }, { signal: withdrawal.signal });
    for (let trip = 0; trip < trips; trip++) {
      await host.daemon();
    }
    withdrawal.abort();
    await submitted.then(
      ({ occurrence }) => accepted.unshift(occurrence.id),
      (error) => expect(error.code).toBe('withdrawn'),
    );
  }
  expect(accepted).not.toEqual([]);
  expect((await host.client.query('occurrences.list', {})).items.map(({ id }) => id)).toEqual(accepted);
});

test('a half-closed or lost connection withdraws nothing', async () => {
  const host = await startHost();
  const halfClosed = sendRaw(host, 'jobs.submit', { cwd: largeSource(host, 2 ** 26), plan }).end();
  expect(await replyOn(halfClosed)).toHaveProperty('result.occurrence.id');

  const request = { cwd: largeSource(host, 2 ** 26 + 1), plan, request_id: 'lost' };
  const lost = sendRaw(host, 'jobs.submit', request);
  await once(lost, 'data');
  lost.destroy();
  await expect.poll(async () => (await host.client.query('jobs.list', {})).items, patiently).toHaveLength(2);
  await host.client.mutate('jobs.submit', request);
  expect((await host.client.query('jobs.list', {})).items).toHaveLength(2);
});

test('a diff stops when its client has gone', async () => {
  const host = await startHost();
  // Each of these files takes the diff seconds, because every line has changed.
  const files = Object.fromEntries(Array.from({ length: 200 }, (_, name) => [name, 'old\n'.repeat(5000)]));
  const rewrite = { steps: [{ command: 'for name in *; do seq 5000 > $name; done' }] };
  const { occurrence } = await host.run(rewrite, host.workspace(files));
  const socket = sendRaw(host, 'occurrences.diff', { occurrence_id: occurrence.id }).resume();
  await awaitAside(host, 'patch', 1);
  socket.destroy();
  await awaitAside(host, 'patch', 0);
  expect(asideIn(host, 'v1_')).toEqual([]);
});
