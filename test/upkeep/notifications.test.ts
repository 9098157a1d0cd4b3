import { execFileSync } from 'node:child_process';
import { chmodSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { expect, onTestFinished, test } from 'vitest';
import { shellQuote } from '../../dist/base/shell-words.js';
import { identityOf } from '../../dist/executors/process-table.js';
import { projectRoot, scratchDirectory, writeTree } from '../support/files.ts';
import { salPath, startHost } from '../support/host.ts';
import { mailbox } from '../support/mailbox.ts';

const failing = { steps: [{ command: 'exit 3' }] };

test('each new or reopened item arrives once, as JSON on standard input', async () => {
  const box = mailbox();
  const host = await startHost({ settings: { notify: { command: box.command } } });
  const { occurrence } = await host.run(failing);
  await host.event('notification.delivered');
  const { items } = await host.client.query('inbox.list', {});
  expect(box.items()).toEqual(items);

  await host.client.mutate('inbox.ack', { item_id: items[0].id, revision: 1 });
  await host.client.mutate('occurrences.continue', { occurrence_id: occurrence.id });
  await host.event('notification.delivered', ({ data }) => data.revision === 2);
  await host.restart();
  await host.run({ steps: [{ command: 'true' }] });
  await box.receives('result');
  expect(box.items().map(({ kind, revision }) => `${kind} ${revision}`)).toEqual(['failed 1', 'failed 2', 'result 1']);
});

test('routine results can be left out', async () => {
  const box = mailbox();
  const host = await startHost({ settings: { notify: { command: box.command, results: false } } });
  await host.run({ steps: [{ command: 'true' }] });
  await host.run(failing);
  await host.event('notification.delivered');
  expect(box.items()).toMatchObject([{ kind: 'failed', needs_action: true }]);
});

test('a notification that a crash cut short is sent again, and its process is ended', async () => {
  const box = mailbox();
  const first = join(scratchDirectory(), 'first');
  const command = `[ -e ${shellQuote(first)} ] || { echo $$ > ${shellQuote(first)}; exec sleep 999; }; ${box.command}`;
  const host = await startHost({ settings: { notify: { command } } });
  const { occurrence } = await host.run(failing);
  await expect.poll(() => existsSync(first) && readFileSync(first, 'utf8'), { timeout: 30_000 }).toMatch(/\n/);
  await host.killDaemon();
  await host.event('notification.delivered');
  expect(box.items()).toMatchObject([{ occurrence_id: occurrence.id }]);
  expect(identityOf(Number(readFileSync(first, 'utf8')))).toBeNull();
});

test('a failing command is tried a bounded number of times, and the inbox says so until one gets through', async () => {
  const box = mailbox();
  const repaired = join(scratchDirectory(), 'repaired');
  const command = `${box.command}; [ -e ${shellQuote(repaired)} ] || { echo no route to host; exit 7; }`;
  const host = await startHost({ settings: { notify: { command, attempts: 3, retryMs: 10 } } });
  await host.run(failing);
  expect((await host.event('notification.failed')).data).toMatchObject({ attempts: 3 });
  const { items } = await host.client.query('inbox.list', {});
  const notice = items.find(({ kind }) => kind === 'notification_failed');
  expect(notice.detail).toContain('exited with 7. no route to host');

  writeFileSync(repaired, '');
  await host.run({ steps: [{ command: 'true' }] });
  await host.event('notification.delivered');
  expect(box.items().map(({ kind }) => kind)).toEqual(['failed', 'failed', 'failed', 'result']);
  expect((await host.client.query('inbox.inspect', { item_id: notice.id })).item.state).toBe('resolved');
});

test('behind a long backlog, a notice goes once its item has been raised again, and not before', async () => {
  const host = await startHost({ settings: { notify: { command: 'exit 1', retryMs: 600_000 } } });
  const [outdated, standing] = [(await host.run(failing)).occurrence, (await host.run(failing)).occurrence];
  const ledger = new Database(join(host.state, 'ledger.db'));
  onTestFinished(() => ledger.close());
  ledger.exec(`UPDATE sqlite_sequence SET seq = 10000 WHERE name = 'notifications'`);

  for (const revision of [2, 3]) {
    await host.client.mutate('occurrences.continue', { occurrence_id: outdated.id });
    await host.event('inbox.reopened', ({ data }) => data.revision === revision);
  }

  const pending = ledger.prepare(
    `SELECT item ->> 'occurrence_id', item ->> 'revision' FROM notifications ORDER BY seq`,
  );
  expect(pending.raw().all()).toEqual([
    [standing.id, 1],
    [outdated.id, 2],
    [outdated.id, 3],
  ]);
});

test('a command that hangs is ended at its timeout, and holds up no run', async () => {
  const host = await startHost({ settings: { notify: { command: ['sleep', '999'], timeoutMs: 200, attempts: 1 } } });
  await host.run(failing);
  expect((await host.run({ steps: [{ command: 'true' }] })).occurrence.state).toBe('succeeded');
  expect((await host.event('notification.failed')).data.message).toContain('timed out after 200ms');
});

test("a run's name reaches the command as text", async () => {
  const title = join(scratchDirectory(), 'title');
  const command = `printf %s "$SAL_ITEM_TITLE" > ${shellQuote(title)}`;
  const host = await startHost({ settings: { notify: { command } } });
  await host.run(failing, host.workspace(), { name: `$(echo x) '"; é` });
  await host.event('notification.delivered');
  expect(readFileSync(title, 'utf8')).toBe(`$(echo x) '"; é: failed (step_failed)`);
});

test('`sal notify test` says how the command ended', async () => {
  const box = mailbox();
  const host = await startHost();
  expect(await host.json('notify', 'test')).toMatchObject({ exitCode: 1, notification: { delivered: false } });
  await host.ok('config', 'set', 'notify.command', box.command);
  expect(await host.ok('notify', 'test')).toMatchObject({ notification: { delivered: true } });
  expect(box.items()).toMatchObject([{ kind: 'test' }]);
});

test('the recipes of the manual give their programs the item', async () => {
  const programs = ['notify-send', 'osascript', 'mail', 'curl'];
  const recording = '#!/bin/sh\n{ printf "%s\\n" "$@"; cat; } > "$0.got"\n';
  const bin = writeTree(scratchDirectory(), Object.fromEntries(programs.map((name) => [name, recording])));
  const host = await startHost({ env: { PATH: `${bin}:${process.env.PATH}` } });
  writeTree(host.env.HOME, { '.sal-webhook': 'http://127.0.0.1/hook\n' });
  const manual = readFileSync(join(projectRoot, 'docs/inbox.md'), 'utf8').split('## Recipes')[1];
  const recipes = Array.from(manual.matchAll(/```sh\n(.*?)```/gs), ([, commands]) => commands);
  const sal = `sal() { ${shellQuote(process.execPath)} ${shellQuote(salPath)} "$@"; }`;
  const received = [];
  for (const [index, name] of programs.entries()) {
    chmodSync(join(bin, name), 0o755);
    execFileSync('sh', ['-c', `${sal}\n${recipes[index]}`], { env: host.env });
    await host.client.query('notify.test', {});
    received.push(readFileSync(join(bin, `${name}.got`), 'utf8'));
  }
  expect(received).toEqual([
    expect.stringContaining('--\nTest from sal\nNotifications work.\n'),
    expect.stringContaining('end run\nsal: Test from sal\nNotifications work.\n'),
    expect.stringContaining('-s\nsal: Test from sal\nyou@example.com\n{'),
    expect.stringContaining('--url\nhttp://127.0.0.1/hook\n{'),
  ]);
});
