import { spawn } from 'node:child_process';
import { chmodSync, readdirSync, readFileSync, readlinkSync, statSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { expect, onTestFinished, test } from 'vitest';
import { commandText, shellQuote } from '../../dist/base/shell-words.js';
import { SalClient } from '../../dist/client/index.js';
import { identityOf, parsePs } from '../../dist/executors/process-table.js';
import { writeTree } from '../support/files.ts';
import { salPath, startHost } from '../support/host.ts';
import { needs } from '../support/needs.ts';
import { oneStep } from '../support/plans.ts';

const patiently = { timeout: 30_000 };
const isDead = (pid) => identityOf(Number(pid)) === null;
/** Leaves the group and its parent, and ignores SIGTERM. */
const stubbornHelper = `(setsid sh -c 'trap "" TERM; echo helper $$; exec sleep 999' &); sleep 999`;

test.for([
  ['a cancellation', (host, id) => host.ok('cancel', id), 'cancelled'],
  ['the death of the daemon', (host) => host.killDaemon(), 'blocked'],
  ['a stop', (host) => host.restart(), 'blocked'],
  ['recovery, after the daemon and its supervisor were killed', (host) => killBoth(host), 'blocked'],
])('a helper that calls setsid and ignores SIGTERM is ended by %s', async ([, end, state], context) => {
  needs(context, 'setsid');
  const host = await startHost();
  const { id } = await host.submit(oneStep(stubbornHelper));
  const [, pid] = await host.output(id, /helper (\d+)\n/);
  expect(isDead(pid)).toBe(false);
  await end(host, id);
  expect((await host.wait(id)).occurrence.state).toBe(state);
  expect(isDead(pid)).toBe(true);
});

test('a daemon whose supervisor is killed ends its step, records the interruption and leaves', async (context) => {
  needs(context, 'setsid');
  const host = await startHost();
  const witness = host.witness();
  const { id } = await host.submit(oneStep(`${witness.command}; echo step $$; ${stubbornHelper}`));
  const [, leader, helper] = await host.output(id, /step (\d+)\nhelper (\d+)\n/);
  const { pid, supervisor_pid } = await host.daemon();

  process.kill(supervisor_pid, 'SIGKILL');

  await expect.poll(() => isDead(pid), patiently).toBe(true);
  expect([isDead(leader), isDead(helper)]).toEqual([true, true]);
  await host.ok('daemon', 'start');
  const { occurrence, task } = await host.wait(id);
  expect(occurrence).toMatchObject({ state: 'blocked', reason: 'interrupted' });
  expect(occurrence.message).toMatch(/^The daemon was stopped/);
  expect([task.attempts.map(({ state }) => state), witness.count()]).toEqual([['interrupted'], 1]);
});

test('a step is cancelled while the supervisor is suspended', async () => {
  const host = await startHost();
  const { id } = await host.submit(oneStep('echo step $$; exec sleep 999'));
  const [, pid] = await host.output(id, /step (\d+)\n/);
  suspend((await host.daemon()).supervisor_pid);

  await host.client.mutate('occurrences.cancel', { occurrence_id: id });

  expect([(await host.wait(id)).occurrence.state, isDead(pid)]).toEqual(['cancelled', true]);
});

test('a step with an empty environment is ended, though its daemon died before it heard of the start', async (context) => {
  needs(context, 'linux');
  const host = await startHost();
  const note = host.file('', '.txt');
  const { pid, supervisor_pid } = await host.daemon();
  const resume = suspend(supervisor_pid);
  await host.submit(oneStep(['env', '-i', '/bin/sh', '-c', 'echo $$ > "$0"; exec /bin/sleep 999', note]));
  await awaitLaunchOrder(host, pid);
  process.kill(pid, 'SIGSTOP');
  resume();
  await expect.poll(() => readFileSync(note, 'utf8'), patiently).toMatch(/\n/);

  process.kill(pid, 'SIGKILL');

  await host.replacementOf(pid);
  expect(isDead(readFileSync(note, 'utf8'))).toBe(true);
});

test('a daemon whose supervisor dies with an order in hand does not wait for the answer', async (context) => {
  needs(context, 'linux');
  const host = await startHost();
  const witness = host.witness();
  const { pid, supervisor_pid } = await host.daemon();
  suspend(supervisor_pid);
  const { id } = await host.submit(oneStep(witness.command));
  await awaitLaunchOrder(host, pid);

  process.kill(supervisor_pid, 'SIGKILL');

  await expect.poll(() => isDead(pid), patiently).toBe(true);
  await host.ok('daemon', 'start');
  const { occurrence } = await host.wait(id);
  expect([occurrence.message, witness.count()]).toEqual([expect.stringMatching(/^The daemon was stopped/), 0]);
});

/** Returns what resumes the process, which is also done when the test ends. */
function suspend(pid) {
  const resume = () => isDead(pid) || process.kill(pid, 'SIGCONT');
  process.kill(pid, 'SIGSTOP');
  onTestFinished(resume);
  return resume;
}

/** The daemon gives the order in the turn in which it opens the command's pipe, and it answers in a later one. */
async function awaitLaunchOrder(host, pid) {
  const openFiles = () => readdirSync(`/proc/${pid}/fd`).map((name) => readlinkSync(`/proc/${pid}/fd/${name}`));
  await expect.poll(() => openFiles().join(), patiently).toContain('/pipe_');
  await host.daemon();
}

async function killBoth(host, meanwhile = () => {}) {
  await killBothForGood(host);
  meanwhile();
  await host.ok('daemon', 'start');
}

async function killBothForGood(host) {
  const { pid, supervisor_pid } = await host.daemon();
  // Frozen first, so that neither can tidy up after the other.
  process.kill(supervisor_pid, 'SIGSTOP');
  const connectionLost = host.client.query('events.read', { after: 1e9, wait_ms: 60_000 }).catch(() => {});
  process.kill(pid, 'SIGKILL');
  process.kill(supervisor_pid, 'SIGKILL');
  await connectionLost;
  await expect.poll(() => isDead(supervisor_pid), patiently).toBe(true);
}

/** Starts a hook that never ends, and returns its pid. Later calls of the hook end at once. */
async function startEndlessHook(host, setting) {
  const path = host.file('', '.txt');
  const note = shellQuote(path);
  await host.ok('config', 'set', setting, `test -s ${note} && exit; trap "" TERM; echo $$ > ${note}; exec sleep 999`);
  await host.run(oneStep(setting === 'notify.command' ? 'false' : 'true'));
  await expect.poll(() => readFileSync(path, 'utf8'), patiently).toMatch(/\n/);
  const pid = Number(readFileSync(path, 'utf8'));
  onTestFinished(() => isDead(pid) || process.kill(pid, 'SIGKILL'));
  return pid;
}

test.for(['notify.command', 'heartbeat.command'])(
  'a %s that outlived the daemon and its supervisor is ended by the next start',
  async (setting) => {
    const host = await startHost();
    const hook = await startEndlessHook(host, setting);

    await killBoth(host, () => expect(isDead(hook)).toBe(false));

    expect(isDead(hook)).toBe(true);
  },
);

test.for(['hook', 'step'])('a daemon that was started by an orphaned %s ends it, and stays up', async (kind) => {
  const host = await startHost();
  const [note, gate] = [host.file('', '.txt'), host.gate()];
  const script = [
    `exec >/dev/null 2>&1; test -s ${shellQuote(note)} && exit; echo $$ > ${shellQuote(note)}`,
    gate.command,
    `${commandText([process.execPath, salPath])} daemon start; exec sleep 999`,
  ].join('\n');
  if (kind === 'hook') {
    await host.ok('config', 'set', 'heartbeat.command', script);
  }
  await host.submit(oneStep(kind === 'step' ? script : 'true'));
  await expect.poll(() => readFileSync(note, 'utf8'), patiently).toMatch(/\n/);
  const orphan = Number(readFileSync(note, 'utf8'));
  onTestFinished(() => isDead(orphan) || process.kill(orphan, 'SIGKILL'));
  await killBothForGood(host);

  await gate.open();

  await expect.poll(() => isDead(orphan), patiently).toBe(true);
  await expect.poll(() => host.daemon().catch(() => {}), patiently).toMatchObject({ ready: true });
  expect((await host.run(oneStep('true'))).occurrence.state).toBe('succeeded');
});

test("a daemon on a copy of the ledger leaves the original's hooks alone", async () => {
  const [original, copy] = [await startHost(), await startHost()];
  const hook = await startEndlessHook(original, 'heartbeat.command');
  const { backup } = await original.ok('backup', 'create');

  await copy.restart(() => copy.ok('backup', 'restore', backup.path, '--yes'));

  expect(isDead(hook)).toBe(false);
});

test("a checkout that the daemon was making doesn't outlive it", async () => {
  const host = await startHost();
  const note = host.file('', '.txt');
  const bin = host.workspace({ git: `#!/bin/sh\necho $$ > ${shellQuote(note)}; exec sleep 999\n` });
  chmodSync(join(bin, 'git'), 0o755);
  const environment = { PATH: `${bin}:${process.env.PATH}` };
  const request = { cwd: host.workspace(), name: 'slow', plan: oneStep('true'), source: 'git:main', environment };
  const client = new SalClient({ state: host.state });
  client.mutate('schedules.add', request).catch(() => {});
  await expect.poll(() => readFileSync(note, 'utf8'), patiently).toMatch(/\n/);
  const git = readFileSync(note, 'utf8');
  onTestFinished(() => isDead(git) || process.kill(Number(git)));
  client.close();

  await host.killDaemon();

  expect(isDead(git)).toBe(true);
});

test('a timeout ends such a helper too', async (context) => {
  needs(context, 'setsid');
  const host = await startHost();
  const { occurrence } = await host.run(oneStep(stubbornHelper, { timeout_ms: 2000 }));
  expect(occurrence).toMatchObject({
    state: 'failed',
    reason: 'timeout',
    message: 'Step "step-1" timed out after 2s.',
  });
  expect(isDead((await host.output(occurrence.id, /helper (\d+)\n/))[1])).toBe(true);
});

test.for(['sleep 999 & echo left $!', 'env -i sleep 999 & echo left $!', 'setsid sleep 999 & echo left $!'])(
  'a step that exits after `%s` settles, and the sleeper is ended',
  async (command, context) => {
    needs(context, 'setsid');
    const host = await startHost();
    const source = host.workspace();
    for (const { occurrence } of await Promise.all(
      Array.from({ length: 8 }, () => host.run(oneStep(command), source)),
    )) {
      expect(occurrence.state).toBe('succeeded');
      expect(isDead((await host.output(occurrence.id, /left (\d+)\n/))[1])).toBe(true);
    }
  },
);

test('the log of a step that prints without end keeps its start and end under the cap, through a crash', async () => {
  const host = await startHost({ settings: { logs: { maxBytes: 65_536 } } });
  const { id } = await host.submit(oneStep('echo first $$; seq 100000; exec yes endless'));
  const [, pid] = await host.output(id, /^first (\d+)\n[\s\S]*endless/);
  await host.killDaemon();
  expect(isDead(pid)).toBe(true);
  const directory = join(host.state, 'logs', id);
  const sizes = readdirSync(directory).map((name) => statSync(join(directory, name)).size);
  expect(sizes.reduce((sum, size) => sum + size)).toBeLessThanOrEqual(65_536);
  const { stdout, stderr } = await host.sal('logs', id);
  expect(stdout).toMatch(/^first \d+\n1\n2\n[\s\S]*endless\n\w*$/);
  expect(stderr).toContain('were dropped here');
});

test('a step reads end-of-file, and its output keeps its bytes and its order', async () => {
  const host = await startHost();
  const { occurrence } = await host.run(
    oneStep(`cat; printf 'a\\377\\376'; printf b >&2; printf c > /dev/stderr; printf '\\0d'`),
  );
  expect(occurrence.state).toBe('succeeded');
  const { stdout } = await host.sal('logs', occurrence.id, { encoding: 'buffer' });
  expect(Buffer.from(stdout).toString('latin1')).toBe('a\xff\xfebc\0d');
});

test('a recorded pid that has passed to another program gets no signal', async () => {
  const host = await startHost();
  const stranger = spawn('sleep', ['999'], { detached: true, stdio: 'ignore' });
  onTestFinished(() => stranger.kill());
  const { id } = await host.submit(oneStep(host.gate().command));
  await host.output(id, /waiting/);
  await killBoth(host, () => {
    const reused = { pid: stranger.pid, identity: 'an-earlier-boot 1234' };
    const ledger = new Database(join(host.state, 'ledger.db'));
    ledger.prepare('UPDATE attempts SET processes = ?').run(JSON.stringify([reused]));
    ledger.close();
    writeTree(host.state, { 'supervisor.json': JSON.stringify({ version: 1, supervisor: reused, state: 'running' }) });
  });
  expect((await host.wait(id)).occurrence.reason).toBe('interrupted');
  await host.ok('cancel', id);
  expect(isDead(stranger.pid)).toBe(false);
});

test('a command gets a clean environment, with the PATH of whoever defined the job', async () => {
  const host = await startHost({ env: { DAEMON_SECRET: 'x' } });
  const tools = writeTree(host.path('tools'), {});
  const plan = host.file({ steps: [{ key: 'show', command: ['env'] }], env: { CI: 1, ODD: '$HOME `id` "' } });
  const env = { PATH: `${tools}:${process.env.PATH}`, LANG: 'C.UTF-8', CALLER_SECRET: 'x' };
  const { stdout } = await host.sal('run', plan, '--cwd', host.workspace(), { env });
  const seen = Object.fromEntries(
    stdout
      .trim()
      .split('\n')
      .map((line) => line.split(/=(.*)/, 2)),
  );
  expect(
    Object.keys(seen)
      .filter((name) => !name.startsWith('SAL_'))
      .sort(),
  ).toEqual(['CI', 'HOME', 'LANG', 'ODD', 'PATH', 'TMPDIR', 'USER']);
  expect(seen).toMatchObject({ PATH: env.PATH, LANG: 'C.UTF-8', CI: '1', ODD: '$HOME `id` "', SAL_STEP_KEY: 'show' });
  const { occurrence, task } = await host.ok('status', seen.SAL_OCCURRENCE_ID);
  expect([seen.SAL_JOB_ID, seen.SAL_TASK_ID, seen.SAL_ATTEMPT_ID]).toEqual([
    occurrence.job_id,
    task.id,
    task.attempts[0].id,
  ]);
});

test.for([
  [{ command: ['no-such-tool', 'x'] }, /could not start: "no-such-tool" was not found on the PATH/],
  [{ command: 'true', cwd: 'missing' }, /could not start: there is no directory .*missing/],
  [{ command: 'kill -SEGV $$' }, /was ended by SIGSEGV/],
])('%j fails with its cause', async ([broken, cause]) => {
  const host = await startHost();
  const { occurrence } = await host.run({ steps: [broken] });
  expect(occurrence).toMatchObject({ state: 'failed', reason: 'step_failed', message: expect.stringMatching(cause) });
});

test("macOS's process list gives groups, start times and markers, without zombies", () => {
  const listing = [
    '  501     1   501 Ss   Fri Dec  4 09:15:02 2026     /bin/sleep 9 HOME=/Users/a SAL_ATTEMPT_ID=att_1 LANG=C',
    '  502   501   501 S+   Fri Dec 25 09:15:03 2026     sleep 9 SAL_ATTEMPT_ID=att_12',
    '  503   501   501 Z    Fri Dec 25 09:15:04 2026     <defunct>',
  ].join('\n');
  expect(parsePs(listing, 'SAL_ATTEMPT_ID=att_1')).toMatchObject([
    { pid: 501, parent: 1, group: 501, identity: 'Fri Dec  4 09:15:02 2026', isMarked: true },
    { pid: 502, parent: 501, group: 501, isMarked: false },
  ]);
});
