import {
  chmodSync,
  closeSync,
  existsSync,
  openSync,
  readdirSync,
  readFileSync,
  rmSync,
  truncateSync,
  writeFileSync,
  writeSync,
} from 'node:fs';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { writeTree } from '../support/files.ts';
import { createHost, salPath, startHost } from '../support/host.ts';
import { mailbox } from '../support/mailbox.ts';
import { needs } from '../support/needs.ts';
import { packsOf } from '../support/store.ts';

const changing = { steps: [{ command: 'echo made > made.txt' }] };

async function problems(host) {
  const { findings, ok, exitCode } = await host.json('doctor');
  const found = findings.filter(
    ({ severity, check }) => severity !== 'ok' && !(check === 'space' && severity === 'warning'),
  );
  expect(found.filter(({ remedy }) => !remedy)).toEqual([]);
  expect(exitCode).toBe(ok ? 0 : 1);
  return { ok, findings, found: found.map(({ check, severity, message }) => `${severity} ${check}: ${message}`) };
}

function overwrite(path, position, bytes) {
  const descriptor = openSync(path, 'r+');
  writeSync(descriptor, bytes, 0, bytes.length, position);
  closeSync(descriptor);
}

test('an addon that was built for another Node is named as the cause, with a way out', async () => {
  // Node's own words, from loading a build for Node 20 under Node 24.
  const preload = `process.dlopen = (_, path) => {
    const message = "The module '" + path + "'\\nwas compiled against a different Node.js version using\\n" +
      'NODE_MODULE_VERSION 115. This version of Node.js requires\\nNODE_MODULE_VERSION 137. Please try re-compiling';
    throw Object.assign(new Error(message), { code: 'ERR_DLOPEN_FAILED' });
  };`;
  const host = createHost();
  host.env.NODE_OPTIONS = `--require ${host.file(preload, '.cjs')}`;
  const message = "sal was installed under Node 20, and its SQLite addon doesn't load under Node 24.";
  expect((await host.json('daemon', 'start')).error).toMatchObject({
    message,
    hint: expect.stringContaining('npm rebuild'),
  });
  expect((await problems(host)).found).toContain(`error node: ${message}`);
});

test('a sound host passes every check, with the daemon up or down', async () => {
  const host = await startHost();
  await host.run(changing);
  const up = await problems(host);
  expect(up).toMatchObject({ ok: true, found: [] });
  const checks = [
    'daemon',
    'settings',
    'space',
    'ownership',
    'ledger',
    'artifacts',
    'roots',
    'pins',
    'unit',
    'executors',
  ];
  expect(up.findings.map(({ check }) => check)).toEqual(expect.arrayContaining(checks));
  await host.ok('daemon', 'stop');
  expect(await problems(host)).toMatchObject({ ok: true, found: ['warning daemon: The daemon is not running.'] });
});

test('`doctor`, `du` and `prune` make no ledger where nothing has run', async () => {
  const host = createHost();
  expect((await problems(host)).ok).toBe(true);
  expect((await host.ok('du')).usage.roots).toEqual([]);
  expect((await host.json('prune')).exitCode).toBe(5);
  expect(existsSync(join(host.state, 'ledger.db'))).toBe(false);
});

test('a damaged artifact, a stray root, a lost root and a broken executor are each named', async () => {
  const executors = { boxed: { engine: 'bubblewrap', readable: ['/no/such/path'] } };
  const host = await startHost({ settings: { executors } });
  const { occurrence } = await host.run({ steps: [{ command: 'false' }] });
  const [artifact] = readdirSync(join(host.state, 'artifacts'));
  overwrite(packsOf(host.state)[0], 512, Buffer.from('X'));
  writeTree(join(host.state, 'roots/occ_stray'), { a: '' });
  rmSync(occurrence.root, { recursive: true });
  expect(await problems(host)).toMatchObject({
    ok: false,
    found: [
      expect.stringMatching(`^error artifacts: .*${artifact.slice(3)}`),
      expect.stringMatching(/^warning roots: .*occ_stray/),
      expect.stringMatching(`^warning roots: .*${occurrence.id}`),
      expect.stringMatching(/^error executors: .*boxed/),
    ],
  });
});

test("an artifact that can't be opened is not called damaged", async (context) => {
  const isRoot = process.getuid() === 0;
  needs(context, ...(isRoot ? ['linux', 'setpriv'] : []));
  const host = await startHost();
  await host.run(changing);
  const [artifact] = readdirSync(join(host.state, 'artifacts'));
  const manifest = join(host.state, 'artifacts', artifact, 'manifest.json');
  chmodSync(manifest, 0);

  const [program, ...args] = [...(isRoot ? ['setpriv', '--bounding-set=-all'] : []), process.execPath, salPath];
  const { stdout } = await execa(program, [...args, 'doctor', '--json'], { env: host.env, reject: false });
  expect(JSON.parse(stdout).findings.filter(({ check }) => check === 'artifacts')).toMatchObject([
    { severity: 'error', message: `EACCES: permission denied, open '${manifest}'` },
  ]);
  chmodSync(manifest, 0o400);
  expect(await problems(host)).toMatchObject({ ok: true, found: [] });
});

const damages = {
  overwritten: (path) => overwrite(path, 0, Buffer.alloc(4096, 'garbage')),
  'cut short': (path) => truncateSync(path, 6000),
  'cut to one byte': (path) => truncateSync(path, 1),
  emptied: (path) => writeFileSync(path, ''),
  deleted: (path) => rmSync(path),
};

test('a damaged or lost ledger is never replaced, and a backup brings it back', async () => {
  const box = mailbox();
  const host = await startHost({ settings: { notify: { command: box.command, results: false } } });
  const { occurrence } = await host.run(changing);
  const { backup } = await host.ok('backup', 'create');
  const ledger = join(host.state, 'ledger.db');
  const content = () => existsSync(ledger) && readFileSync(ledger, 'hex');
  const alarms = () => box.items().filter(({ kind }) => kind === 'not_ready').length;

  for (const [how, damage] of Object.entries(damages)) {
    await host.ok('daemon', 'stop');
    damage(ledger);
    const [damaged, earlierAlarms] = [content(), alarms()];

    const { exitCode, error } = await host.json('daemon', 'start');
    expect([exitCode, error.message, error.hint], how).toEqual([
      6,
      expect.stringContaining(ledger),
      expect.stringContaining('restore'),
    ]);
    await expect.poll(alarms, { timeout: 30_000, message: how }).toBeGreaterThan(earlierAlarms);
    expect((await host.json('prune', '--keep', 0)).exitCode, how).toBe(6);
    expect((await problems(host)).found, how).toContainEqual(expect.stringMatching(/^error ledger/));
    expect(content(), how).toBe(damaged);

    await host.ok('backup', 'restore', backup.path, '--yes');
    await host.ok('daemon', 'start');
    expect((await host.sal('diff', occurrence.id)).stdout, how).toContain('+made');
  }
});

test('with one corrupt page the daemon comes up unready, and serves what it can read', async () => {
  const host = await startHost();
  const { occurrence } = await host.run(changing);
  await host.ok('daemon', 'stop');
  const ledger = join(host.state, 'ledger.db');
  const database = new Database(ledger);
  const page = database.prepare(`SELECT rootpage FROM sqlite_schema WHERE name = 'replies'`).pluck().get();
  database.close();
  overwrite(ledger, (page - 1) * 4096, Buffer.alloc(4096, 'garbage'));
  const damaged = readFileSync(ledger);

  const started = await host.json('daemon', 'start');
  expect(started).toMatchObject({ exitCode: 6, daemon: { ready: false, reason: expect.stringContaining('CORRUPT') } });
  expect((await host.sal('daemon', 'status')).stdout).toMatch(/^Daemon +not ready: .*CORRUPT/);
  expect((await host.ok('status', occurrence.id)).occurrence.state).toBe('succeeded');
  await expect(host.submit(changing)).rejects.toMatchObject({ code: 'not_ready' });
  expect((await problems(host)).found).toMatchObject([
    expect.stringMatching(/^error daemon/),
    expect.stringMatching(/^error ledger/),
  ]);
  await host.ok('daemon', 'stop');
  expect(readFileSync(ledger).equals(damaged)).toBe(true);
});
