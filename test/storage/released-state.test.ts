import { execFileSync } from 'node:child_process';
import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { latestSchema } from '../../dist/storage/migrations.js';
import { inDatabase, inspect } from '../support/backups.ts';
import { linesOf, projectRoot } from '../support/files.ts';
import { createHost } from '../support/host.ts';

/* A state directory and a backup as the release wrote them, with `scripts/release-fixture`. */

const fixture = join(projectRoot, 'test/fixtures/release-0.1.0.tar.gz');
const writtenIn = '/tmp/sal-fixture/state';
const patiently = { timeout: 60_000 };

/** By the name of each run: its state in the fixture, and then where recovery brings it with nobody's help. */
const runs = {
  succeeded: ['succeeded', 'succeeded'],
  finished: ['succeeded_with_exception', 'succeeded_with_exception'],
  cancelled: ['cancelled', 'cancelled'],
  reserved: ['reserved', 'succeeded'],
  queued: ['queued', 'succeeded'],
  running: ['running', 'blocked interrupted'],
  'running-connector': ['running', 'blocked outcome_unknown'],
  'waiting-permission': ['waiting', 'blocked interrupted'],
  'waiting-approval': ['waiting', 'waiting approval'],
  'waiting-review': ['waiting', 'waiting review'],
  'failed-step': ['failed', 'failed step_failed'],
  'failed-check': ['failed', 'failed check_failed'],
  'failed-night': ['failed', 'failed step_failed'],
  'blocked-interrupted': ['blocked', 'blocked interrupted'],
  'blocked-limit': ['blocked', 'blocked limit'],
  'blocked-unknown': ['blocked', 'blocked outcome_unknown'],
  'cancelled-undrained': ['cancelled', 'cancelled'],
  'cancelled-unknown': ['cancelled', 'cancelled outcome_unknown'],
};
const byName = (pick) => Object.fromEntries(Object.entries(runs).map(([name, states]) => [name, pick(states, name)]));

function unpack() {
  const host = createHost();
  execFileSync('tar', ['-xzpof', fixture, '-C', host.directory]);
  const ledger = join(host.state, 'ledger.db');
  const rows = inDatabase(ledger, (database) => {
    // A ledger names each root by its whole path.
    database.prepare('UPDATE occurrences SET root = replace(root, ?, ?)').run(writtenIn, host.state);
    return database.prepare('SELECT * FROM occurrences').all();
  });
  const saved = Object.fromEntries(rows.map((row) => [row.name, row]));
  const noted = (file) => linesOf(join(host.env.HOME, file)).map((id) => rows.find((row) => row.id === id)?.name ?? id);
  return { host, ledger, saved, ran: () => noted('ran').sort(), published: () => noted('published') };
}

/** Every row of every table, in a fixed order. Given an earlier reading, only the columns that it had. */
function readTables(ledger, earlier?) {
  return inDatabase(ledger, (database) => {
    const names = database.prepare(`SELECT name FROM sqlite_schema WHERE type = 'table'`).pluck().all();
    const read = (name) => {
      const columns = earlier?.[name].columns ?? database.pragma(`table_info(${name})`).map((column) => column.name);
      const list = columns.map((column) => `"${column}"`).join();
      return [name, { columns, rows: database.prepare(`SELECT ${list} FROM ${name} ORDER BY ${list}`).all() }];
    };
    return Object.fromEntries((earlier ? Object.keys(earlier) : names).map(read));
  });
}

async function statesOf(host, saved) {
  const states = {};
  for (const [name, run] of Object.entries(saved)) {
    const { state, reason } = (await inspect(host, run)).occurrence;
    states[name] = [state, reason].filter(Boolean).join(' ');
  }
  return states;
}

const unresolved = async (host) => (await host.client.query('occurrences.list', { unresolved: true })).items;

async function recovered() {
  const opened = unpack();
  const { host, saved } = opened;
  await host.ok('daemon', 'start');
  await expect.poll(() => statesOf(host, saved), patiently).toEqual(byName(([, state]) => state));
  await host.wait(saved['cancelled-undrained'].id);
  return opened;
}

async function expectAllSettled(host) {
  await expect.poll(() => unresolved(host), patiently).toEqual([]);
  const { items } = await host.client.query('inbox.list', {});
  expect(items.filter((item) => item.needs_action && item.kind !== 'restored')).toEqual([]);
  // A schedule's last run has failed, even once it is settled.
  const { findings } = await host.json('doctor');
  expect(findings.filter(({ check, severity }) => severity === 'error' && check !== 'health')).toEqual([]);
}

test('migration keeps every value of the state directory', async () => {
  const { host, ledger, saved } = unpack();
  expect(byName((_states, name) => saved[name].state)).toEqual(byName(([state]) => state));
  const before = readTables(ledger);
  expect((await host.ok('db', 'migrate')).db.schema).toBe(latestSchema());
  const after = readTables(ledger, before);
  // The release summed only the turns of a schedule that had a daily cap.
  const [summed] = after.daily_use.rows.splice(before.daily_use.rows.length);
  expect(summed.requests).toBe(before.agent_turns.rows.length);
  expect(after).toEqual(before);
});

test('the state directory opens whole: replies, logs, results and keys are as the release had them', async () => {
  const { host, saved, ran, published } = await recovered();
  const replies = JSON.parse(
    readFileSync(join(host.directory, 'replies.json'), 'utf8').replaceAll(writtenIn, host.state),
  );
  expect(replies.length).toBeGreaterThan(30);
  for (const { method, params, reply } of replies) {
    expect(await host.client.query(method, params), `${method} ${JSON.stringify(params)}`).toMatchObject(reply);
  }
  for (const name of ['succeeded', 'finished', 'cancelled', 'cancelled-undrained', 'waiting-approval', 'queued']) {
    expect((await host.sal('diff', saved[name].id)).stdout, name).toContain('-original\n+edited');
  }
  const { id, definition_id, key } = saved['failed-night'];
  const repeat = await host.client.mutate('schedules.run', { definition_id, key });
  expect(repeat).toMatchObject({ duplicate: true, occurrence: { id } });
  expect([ran(), published()]).toEqual([['queued', 'reserved'], []]);

  const idle = (await host.client.query('jobs.list', {})).items.find(({ name }) => name === 'idle');
  const { occurrence } = await host.ok('jobs', 'run', idle.id, '--key', 'late', '--revision', 1);
  expect((await host.wait(occurrence.id)).occurrence.state).toBe('succeeded');
  expect((await host.json('doctor')).findings.filter(({ check }) => check === 'roots')).toMatchObject([
    { severity: 'ok' },
  ]);
  expect((await host.json('health')).health.problems).toMatchObject([{ kind: 'held', schedule: 'failed-night' }]);
});

test('each run of the state directory can be brought to success, and no finished step runs again', async () => {
  const { host, saved, ran, published } = await recovered();
  const mutate = (method, params) => host.client.mutate(method, params);
  const goOn = ['running', 'waiting-permission', 'failed-step', 'failed-check', 'failed-night', 'blocked-interrupted'];
  for (const name of goOn) {
    await mutate('occurrences.continue', { occurrence_id: saved[name].id });
  }
  await mutate('occurrences.continue', { occurrence_id: saved['blocked-limit'].id, extend: { max_steps: 2 } });
  await mutate('tasks.finish', { task_id: saved['waiting-review'].task_id, exception_reason: 'Reviewed.' });
  const { items } = await host.client.query('approvals.list', { occurrence_id: saved['waiting-approval'].id });
  await mutate('approvals.approve', { approval_id: items[0].id });
  for (const name of ['running-connector', 'blocked-unknown', 'cancelled-unknown']) {
    await mutate('effects.resolve', { effect_id: saved[name].id, happened: true });
  }

  await expectAllSettled(host);
  const endOf = (name) => (/^cancelled/.test(name) ? 'cancelled' : 'succeeded');
  const excepted = { finished: 'succeeded_with_exception', 'waiting-review': 'succeeded_with_exception' };
  expect(await statesOf(host, saved)).toEqual({ ...byName((_states, name) => endOf(name)), ...excepted });
  expect([ran(), published()]).toEqual([['queued', 'reserved'], ['waiting-approval']]);
});

test('each run of the state directory can be cancelled, and its work is kept', async () => {
  const { host, saved, ran, published } = await recovered();
  const open = await unresolved(host);
  for (const { id, reason } of open) {
    await host.client.mutate('occurrences.cancel', { occurrence_id: id });
    if (reason === 'outcome_unknown') {
      await host.client.mutate('effects.resolve', { effect_id: id, happened: false });
    }
  }

  await expectAllSettled(host);
  for (const { id, name } of open.filter((run) => run.id !== saved['waiting-permission'].id)) {
    const { occurrence } = await inspect(host, { id });
    expect(occurrence, name).toMatchObject({ state: 'cancelled', result: { changed: 1 } });
  }
  expect([ran(), published()]).toEqual([['queued', 'reserved'], []]);
});

test('the backup restores on a new host, starts nothing, and each of its runs can be settled', async () => {
  const { host, saved, ran, published } = unpack();
  const backup = join(host.directory, 'backup');
  rmSync(host.state, { recursive: true });
  await host.ok('backup', 'verify', backup);
  await host.ok('backup', 'restore', backup, '--yes');
  await host.ok('daemon', 'start');
  await host.ok('secrets', 'set', 'TOKEN', { input: 'not-a-real-token' });

  const hasConnector = ['running-connector', 'waiting-approval', 'blocked-unknown'];
  const heldAs = (name) => (hasConnector.includes(name) ? 'blocked outcome_unknown' : 'blocked restored');
  const held = byName(([was, ended], name) => (/^(succeeded|cancelled)/.test(was) ? ended : heldAs(name)));
  await expect.poll(() => statesOf(host, saved), patiently).toEqual(held);
  expect((await host.sal('diff', saved.succeeded.id)).stdout).toContain('-original\n+edited');
  expect(ran()).toEqual([]);

  // A backup holds no roots. Work that had not begun goes on, and the rest begins afresh from its capture.
  const afresh = ['running', 'failed-step', 'failed-night', 'blocked-interrupted'];
  for (const { id, name, reason } of await unresolved(host)) {
    if (reason === 'outcome_unknown') {
      await host.client.mutate('effects.resolve', { effect_id: id, happened: true });
    } else if (['reserved', 'queued', ...afresh].includes(name)) {
      const verb = afresh.includes(name) ? 'retry' : 'continue';
      const { occurrence } = await host.client.mutate(`occurrences.${verb}`, { occurrence_id: id });
      expect((await host.wait(occurrence.id)).occurrence.state, name).toBe('succeeded');
    } else if (reason === 'restored') {
      await host.client.mutate('occurrences.cancel', { occurrence_id: id });
    }
  }

  await expectAllSettled(host);
  expect([ran().length, published()]).toEqual([afresh.length + 2, []]);
});
