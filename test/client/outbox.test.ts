import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { statePaths } from '../../dist/base/state-paths.js';
import { Attendance } from '../../dist/client/attendance.js';
import { SalClient } from '../../dist/client/index.js';
import { openSocket } from '../../dist/client/socket.js';
import { startHost } from '../support/host.ts';

const plan = { steps: [{ command: 'true' }] };

/** An interactive client. `onRequest` sees each request's params on their way out, and may cut the connection. */
function attend(host, onRequest = () => {}) {
  const open = async () => {
    const socket = await openSocket(statePaths(host.state));
    const write = socket.write.bind(socket);
    socket.write = (line) => write(line, () => onRequest(JSON.parse(line), socket));
    return socket;
  };
  const attendance = new Attendance(new SalClient({ open }), host.state);
  onTestFinished(() => attendance.end());
  return attendance;
}

function triggerOf({ id, revision, session_id }) {
  return { label: 'Trigger', method: 'jobs.run', params: { job_id: id, revision, key: 'once' }, session_id };
}

function alter(attendance, entry, changes) {
  writeFileSync(join(attendance.outbox.directory, `${entry.id}.json`), JSON.stringify({ ...entry, ...changes }));
}

const endedWriter = { pid: 1, identity: 'of another boot' };

test('an action is saved privately before it is sent, without its credential, and a lost reply is fetched', async () => {
  const host = await startHost();
  const witness = host.witness();
  const job = await host.define({ steps: [{ command: witness.command }] });
  const sent = [];
  let saved;
  const attendance = attend(host, ({ method, params }, socket) => {
    if (method === 'jobs.run' && sent.push(params) === 1) {
      const path = join(attendance.outbox.directory, readdirSync(attendance.outbox.directory)[0]);
      saved = { text: readFileSync(path, 'utf8'), mode: statSync(path).mode & 0o777 };
      socket.destroy();
    }
  });
  await attendance.leases.hold(job.session_id);

  await expect(attendance.send(triggerOf(job))).rejects.toMatchObject({ code: 'acceptance_unknown' });
  const { controller, ...input } = sent[0];
  expect(controller).toEqual(expect.any(String));
  expect(saved.text).not.toContain(controller);
  expect(saved.text).toContain(JSON.stringify(input));
  expect(saved.mode).toBe(0o600);
  expect(statSync(attendance.outbox.directory).mode & 0o777).toBe(0o700);

  expect(await attendance.courier.flush()).toMatchObject([{ error: null }]);
  expect(JSON.stringify({ ...sent[1], controller: undefined })).toBe(JSON.stringify(input));
  const { items } = await host.client.query('occurrences.list', {});
  await host.wait(items[0].id);
  expect([items.length, witness.count()]).toEqual([1, 1]);
  expect((await host.ok('outbox', 'list')).items).toEqual([]);
});

test('a stale action is kept, is never aimed at the newer revision, and can be dropped', async () => {
  const host = await startHost();
  const { task_id, session_id } = await host.define(plan);
  await host.client.mutate('tasks.revise', { task_id, revision: 1, plan: { steps: [{ command: 'false' }] } });
  const attendance = attend(host);
  const action = { label: 'Cancel \x1b[2J', method: 'tasks.cancel', params: { task_id, revision: 1 }, session_id };

  await expect(attendance.send(action)).rejects.toMatchObject({ code: 'stale_revision' });
  expect(await attendance.courier.flush()).toEqual([]);
  const [entry] = (await host.ok('outbox', 'list')).items;
  expect(entry).toMatchObject({ state: 'rejected', error: { code: 'stale_revision' }, params: { revision: 1 } });
  expect((await host.sal('outbox', 'list')).stdout).toContain('Cancel \\x1b[2J: The task');
  expect(await host.json('outbox', 'retry', entry.id)).toMatchObject({ exitCode: 3 });
  expect((await host.client.query('tasks.inspect', { task_id })).task.state).toBe('pending');

  await host.ok('outbox', 'drop', entry.id);
  expect(await host.json('outbox', 'retry', entry.id)).toMatchObject({ exitCode: 5 });
  expect(await host.json('outbox', 'drop', '../config')).toMatchObject({ exitCode: 5 });
});

test('unasked, a client delivers only what is recent, of this ledger, for this daemon, and left by no live client', async () => {
  const host = await startHost();
  const attendance = attend(host);
  const { epoch } = await host.client.hello();
  const cases = {
    left: { writer: endedWriter },
    old: { created_at: Date.now() - 25 * 3_600_000 },
    restored: {},
    elsewhere: { remote: { host: 'other', bin: '/sal', state: null } },
    busy: { writer: JSON.parse(readFileSync(statePaths(host.state).supervisorStatus, 'utf8')).supervisor },
  };
  for (const [label, changes] of Object.entries(cases)) {
    const action = { label, method: 'sessions.create', params: { cwd: host.workspace() } };
    alter(attendance, attendance.outbox.add(action, label === 'restored' ? 'earlier' : epoch, null), changes);
  }
  writeFileSync(join(attendance.outbox.directory, 'out_newer.json'), '{"version": 2}');

  await attendance.courier.flush();
  const { entries, warnings } = attendance.outbox.list();
  const states = Object.fromEntries(entries.map(({ label, state }) => [label, state]));
  expect(states).toEqual({ old: 'rejected', restored: 'rejected', elsewhere: 'pending', busy: 'pending' });
  expect(warnings).toEqual([expect.stringContaining('out_newer is damaged, or was written by a newer sal')]);
  expect((await host.client.query('sessions.list', {})).items).toHaveLength(1);

  const { session } = await host.ok('outbox', 'retry', entries.find(({ label }) => label === 'old').id);
  expect(session.id).toMatch(/^ses_/);
});

test('nothing is sent when the outbox cannot be written', async () => {
  const host = await startHost();
  const job = await host.define(plan);
  const attendance = attend(host);
  writeFileSync(attendance.outbox.directory, '');
  await expect(attendance.send(triggerOf(job))).rejects.toThrow(/Nothing was sent/);
  expect((await host.client.query('occurrences.list', {})).items).toEqual([]);
});

test('a client that has ended opens no new connection', async () => {
  const attendance = attend(await startHost());
  await attendance.client.hello();
  attendance.end();
  await expect(attendance.client.query('daemon.status', {})).rejects.toMatchObject({ code: 'unreachable' });
});

test('control returns after a restart, but after a takeover only when it is asked for', async () => {
  const host = await startHost();
  const job = await host.define(plan);
  const { session_id } = job;
  const attendance = attend(host);
  await attendance.leases.hold(session_id);
  await host.killDaemon();
  await attendance.leases.renew();
  expect((await host.client.query('sessions.inspect', { session_id })).session.controlled).toBe(true);

  const { lease } = await host.client.query('sessions.acquire', { session_id, takeover: true });
  await host.client.query('sessions.release', { session_id, controller: lease.controller });
  await expect(attendance.send(triggerOf(job))).rejects.toMatchObject({ code: 'not_controller' });
  expect(attendance.leases.standing(session_id)).toBe('taken_over');

  expect(await attendance.leases.hold(session_id)).toBe('controlling');
  const [entry] = attendance.courier.entries();
  expect(await host.json('outbox', 'retry', entry.id)).toMatchObject({ exitCode: 4 });
  expect(await host.ok('outbox', 'retry', entry.id, '--takeover')).toMatchObject({ occurrence: { key: 'once' } });
});
