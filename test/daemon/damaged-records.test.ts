import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { inDatabase, inspect } from '../support/backups.ts';
import { startHost } from '../support/host.ts';
import { oneStep } from '../support/plans.ts';
import { addSchedule, every, hourMs, itemsOf } from '../support/schedules.ts';

const damages = ['{"cut', 'null', '{"binding": 7, "runtime_ms": "x"}', '["x", 7]'];

function damage(host, table, column, text, where = 'TRUE') {
  inDatabase(join(host.state, 'ledger.db'), (database) => {
    database.exec('DROP TRIGGER IF EXISTS templates_are_immutable; DROP TRIGGER IF EXISTS events_are_append_only');
    database.prepare(`UPDATE ${table} SET ${column} = ? WHERE ${where}`).run(text);
  });
}

async function expectEverythingListed(host) {
  const lists = ['schedules.list', 'jobs.list', 'occurrences.list', 'inbox.list', 'approvals.list', 'sessions.list'];
  for (const method of ['daemon.overview', 'events.read', ...lists]) {
    await host.client.query(method, {});
  }
  await host.ok('status');
  await host.client.mutate('storage.prune', {});
  expect((await host.run(oneStep('true'))).occurrence.state).toBe('succeeded');
}

test('damaged schedules are set aside at a start, and can be cancelled', async () => {
  const host = await startHost();
  const cases = ['template', 'schedule', 'backlog']
    .flatMap((column) => damages.map((text) => ({ column, text })))
    .filter(({ column, text }) => column !== 'schedule' || text !== 'null');
  const whole = await addSchedule(host, 'true', { name: 'whole', schedule: every(hourMs) });
  const schedules = [];
  for (const index of cases.keys()) {
    schedules.push(await addSchedule(host, 'true', { name: `s${index}`, schedule: every(hourMs) }));
  }
  await host.restart(() => {
    for (const [index, { column, text }] of cases.entries()) {
      damage(host, 'definitions', column, text, `name = 's${index}'`);
    }
  });

  expect((await itemsOf(host, 'damaged')).map(({ state }) => state)).toEqual(cases.map(() => 'open'));
  await expectEverythingListed(host);
  expect((await host.sal('schedules', 'list')).stdout).toMatch(/s0 +paused +damaged/);
  expect((await host.sal('schedules', 'inspect', 's0')).stdout).toContain('record of its template is damaged');
  expect((await whole.run()).state).toBe('succeeded');
  await expect(schedules[0].change('resume')).rejects.toMatchObject({ code: 'damaged' });
  await expect(schedules[0].change('test')).rejects.toMatchObject({ code: 'damaged' });
  // Only a backlog is mended by going on without it.
  expect(await host.client.mutate('schedules.resume_all', {})).toEqual({ resumed: damages.length });
  for (const schedule of schedules) {
    expect((await schedule.change('cancel')).definition.status).toBe('cancelled');
  }
  expect((await itemsOf(host, 'damaged')).filter(({ state }) => state === 'open')).toEqual([]);
});

test('a schedule that is damaged with a run under way at a crash is set aside, and can be replaced', async () => {
  const host = await startHost();
  const schedule = await addSchedule(host, host.gate().command, { schedule: every(hourMs) });
  const { occurrence } = await schedule.change('run');
  await host.output(occurrence.id, /waiting/);
  damage(host, 'definitions', 'template', '{');
  await host.killDaemon();

  expect((await inspect(host, occurrence)).occurrence).toMatchObject({ state: 'blocked', reason: 'interrupted' });
  await host.ok('cancel', occurrence.id);
  expect((await host.json('schedules', 'replace', 'nightly')).error.message).toContain('give its plan');
  await schedule.change('replace', { plan: oneStep('true') });
  await schedule.change('resume');
  await host.wait(occurrence.id);
  expect((await schedule.run()).state).toBe('succeeded');
  expect(await itemsOf(host, 'damaged')).toMatchObject([{ state: 'resolved' }]);
});

test('a timing that is damaged under a live daemon is set aside when it comes due, until a new one is given', async () => {
  const host = await startHost();
  const schedule = await addSchedule(host, 'true', { schedule: every(1000) });
  const policy = { missed: 'skip', max_catch_up: 1, gap: 'skip', fold: 'first' };
  const nowhere = { kind: 'daily', time: '03:00', timezone: 'No/Where', ...policy };
  damage(host, 'definitions', 'schedule', JSON.stringify(nowhere));
  await expect.poll(() => itemsOf(host, 'damaged'), { timeout: 30_000 }).toHaveLength(1);

  await expect(schedule.change('resume')).rejects.toMatchObject({ code: 'damaged' });
  const { revision } = await schedule.definition();
  const { definition } = await schedule.change('update', { revision, status: 'active', schedule: every(hourMs) });
  expect(definition).toMatchObject({ status: 'active', next_slot: expect.any(Number) });
});

test.each(damages)(
  'runs whose every JSON column holds %s stop nothing, never run, and can be cancelled',
  async (text) => {
    const host = await startHost({ settings: { concurrency: 1, notify: { command: 'false' } } });
    const witness = host.witness();
    const failed = (await host.run(oneStep('echo work > a.txt; false'))).occurrence;
    const running = await host.submit(oneStep(host.gate().command));
    await host.output(running.id, /waiting/);
    const queued = await host.submit(oneStep(witness.command));
    const idle = await host.define(oneStep(witness.command));
    const columns = {
      tasks: ['plan', 'extensions', 'charges'],
      jobs: ['binding'],
      occurrences: ['result', 'exception', 'check_outputs'],
      attempts: ['processes'],
      inbox: ['commands'],
      events: ['data'],
      notifications: ['item'],
    };
    for (const [table, names] of Object.entries(columns)) {
      for (const name of names) {
        damage(host, table, name, text);
      }
    }
    await host.killDaemon();

    expect((await host.wait(queued.id)).occurrence.message).toContain('is damaged');
    await expectEverythingListed(host);
    expect((await host.ok('jobs', 'inspect', idle.id)).job).toMatchObject({ state: 'blocked', reason: 'damaged' });
    const trigger = host.client.mutate('jobs.run', { job_id: idle.id, revision: 1, key: 'k' });
    await expect(trigger).rejects.toMatchObject({ code: 'damaged' });
    await host.client.mutate('jobs.cancel', { job_id: idle.id, revision: 1 });
    for (const { id } of [failed, running, queued]) {
      await host.client.mutate('occurrences.cancel', { occurrence_id: id });
      expect((await host.wait(id)).occurrence).toMatchObject({ state: 'cancelled', resolved_at: expect.any(Number) });
    }
    expect(witness.count()).toBe(0);
    expect(existsSync(join(failed.root, 'a.txt'))).toBe(true);
  },
);

test('a damaged approval can be listed and denied, and a damaged reply is never run again', async () => {
  const host = await startHost({ settings: { connectors: { out: { command: ['true'], approval: true } } } });
  const [cwd, plan] = [host.workspace(), { ...oneStep('echo b > a.txt'), connector: 'out' }];
  const { occurrence } = await host.run(plan, cwd, { request_id: 'once' });
  damage(host, 'approvals', 'operation', '{');
  damage(host, 'replies', 'reply', 'null');

  await expect(host.submit(plan, cwd, { request_id: 'once' })).rejects.toMatchObject({ code: 'damaged' });
  const [approval] = (await host.client.query('approvals.list', { occurrence_id: occurrence.id })).items;
  expect(approval.operation.title).toContain('damaged');
  expect((await host.ok('approvals', 'deny', approval.id)).approval.state).toBe('denied');
});
