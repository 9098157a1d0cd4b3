import { copyFileSync, renameSync, rmSync, utimesSync } from 'node:fs';
import Database from 'better-sqlite3';
import { expect, onTestFinished, test, vi } from 'vitest';
import { statePaths } from '../../dist/base/state-paths.js';
import { createCore } from '../../dist/daemon/open-core.js';
import { scratchDirectory } from '../support/files.ts';

function openCore(paths = statePaths(scratchDirectory())) {
  const core = createCore(paths);
  onTestFinished(() => core.ledger.close());
  return core;
}

const save = ({ ledger }, name, value = '') =>
  ledger.write(() => ledger.run('INSERT INTO meta (name, value) VALUES (?, ?)', name, value));

const isSaved = ({ ledger }, name) => ledger.get('SELECT 1 FROM meta WHERE name = ?', name) !== undefined;

function hostLog() {
  const log = vi.spyOn(console, 'error').mockImplementation(() => {});
  onTestFinished(() => log.mockRestore());
  return () => log.mock.calls.map((words) => words.join(' '));
}

function fail() {
  throw new Error('broken');
}

test('a callback that throws after a commit is reported, and those behind it run', async () => {
  const core = openCore();
  const lines = hostLog();
  const heard = [];
  const write = (name) =>
    core.ledger.write(() => {
      core.ledger.afterCommit(fail);
      core.ledger.afterCommit(() => heard.push(name));
      return name;
    });
  expect(await Promise.all([write('first'), write('second')])).toEqual(['first', 'second']);
  expect(heard).toEqual(['first', 'second']);
  expect(lines()).toEqual(Array(2).fill('A callback after a commit failed: Error: broken'));
  expect(core.readiness.ready).toBe(true);
});

test('so is a listener to a signal, or to the loss of readiness', () => {
  const { signals, readiness } = openCore();
  const lines = hostLog();
  const heard = [];
  signals.on('settings', fail).once('settings', () => heard.push('settings'));
  readiness.onLost(fail);
  readiness.onLost((reason) => heard.push(reason));
  signals.emit('settings');
  signals.emit('settings');
  readiness.lose('lost');
  expect(heard).toEqual(['settings', 'lost']);
  expect(lines()).toHaveLength(3);
});

function replaceByCopy(path) {
  copyFileSync(path, `${path}.copy`);
  renameSync(`${path}.copy`, path);
}

function overwrite(path) {
  copyFileSync(path, `${path}.copy`);
  copyFileSync(`${path}.copy`, path);
  // The kernel's clock is coarse, and this ledger is only a moment old.
  utimesSync(path, 1, 1);
}

test.for([
  ['replaced by a copy', ({ ledger }) => replaceByCopy(ledger), /ledger\.db was removed, moved or replaced/],
  ['overwritten in place', ({ ledger }) => overwrite(ledger), /ledger\.db was overwritten/],
  ['removed', ({ ledger }) => rmSync(ledger), /ledger\.db was removed/],
  ['parted from its log', ({ ledger }) => rmSync(`${ledger}-wal`), /ledger\.db-wal was removed/],
  ['removed with its directory', ({ state }) => rmSync(state, { recursive: true }), /ledger\.db was removed/],
])('a ledger that is %s takes no further write', async ([, takeAway, cause]) => {
  const core = openCore();
  await save(core, 'before');
  takeAway(core.paths);
  await expect(save(core, 'after')).rejects.toMatchObject({ code: 'not_ready', message: expect.stringMatching(cause) });
  expect([isSaved(core, 'before'), isSaved(core, 'after')]).toEqual([true, false]);
  expect(core.readiness.mayFreeSpace).toBe(false);
});

test.for([
  ['a copy takes its place', ({ ledger }) => replaceByCopy(ledger)],
  ['its log is removed', ({ ledger }) => rmSync(`${ledger}-wal`)],
])('what was committed is there at the next start, if %s', async ([, takeAway]) => {
  const core = openCore();
  await save(core, 'before');
  takeAway(core.paths);
  core.ledger.checkFiles();
  core.ledger.close();
  expect(isSaved(openCore(core.paths), 'before')).toBe(true);
});

test('a ledger that is replaced during a commit leaves that acceptance unknown', async () => {
  const core = openCore();
  const write = core.ledger.write(() => replaceByCopy(core.paths.ledger));
  await expect(write).rejects.toMatchObject({ code: 'acceptance_unknown' });
  expect(core.readiness.ready).toBe(false);
});

test("checkpoints are no fault, whether the daemon's own or another program's", async () => {
  const core = openCore();
  const other = new Database(core.paths.ledger);
  onTestFinished(() => other.close());
  for (const [round, mode] of ['PASSIVE', 'PASSIVE', 'FULL', 'RESTART', 'TRUNCATE', 'TRUNCATE'].entries()) {
    await save(core, `small ${round}`);
    other.pragma(`wal_checkpoint(${mode})`);
    await save(core, `large ${round}`, 'x'.repeat(round % 2 === 0 ? 10 : 5_000_000));
  }
  core.ledger.checkFiles();
  expect(core.readiness.reason).toBeNull();
});
