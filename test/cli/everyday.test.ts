import { once } from 'node:events';
import { existsSync, readFileSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { expect, test } from 'vitest';
import { statePaths } from '../../dist/base/state-paths.js';
import { scratchDirectory } from '../support/files.ts';
import { createHost, startHost } from '../support/host.ts';

test('init, check and run work with no daemon, no settings and no ids', async () => {
  const host = createHost();
  const cwd = host.workspace();
  expect((await host.sal('init', { cwd })).stdout).toContain('sal run plan.yaml');
  expect((await host.sal('init', { cwd })).exitCode).toBe(3);
  expect((await host.ok('check', 'plan.yaml', { cwd })).plan.steps).toHaveLength(1);
  expect(await host.json('status')).toMatchObject({ exitCode: 6, error: { code: 'unreachable' } });
  const { exitCode, stderr } = await host.sal('run', 'plan.yaml', { cwd });
  expect([exitCode, stderr]).toEqual([
    0,
    expect.stringMatching(/succeeded\. 1 file changed\.\nNext:\n {2}sal diff occ_/),
  ]);
  expect(existsSync(join(cwd, 'files.txt'))).toBe(false);
  expect((await host.sal('status')).stdout).toMatch(/^Ready\.[\s\S]*succeeded .* List the files\n$/);
});

test('several first runs at once share one daemon', async () => {
  const host = createHost();
  const cwd = host.workspace();
  const runs = await Promise.all([1, 2, 3].map(() => host.ok('run', '--', 'true', { cwd })));
  expect(new Set(runs.map(({ task }) => task.attempts[0].worker_id)).size).toBe(1);
});

test('the words after -- reach the program as they are, and only its output is on standard output', async () => {
  const host = await startHost();
  const words = ['two words', '$(id)', '--json', '--', '', '--state'];
  const ran = await host.sal('run', '--cwd', host.workspace(), '--', 'printf', '[%s]', ...words);
  expect(ran).toMatchObject({ exitCode: 0, stdout: words.map((word) => `[${word}]`).join('') });
  expect(ran.stderr, 'the outcome begins a line of its own').toMatch(/step run\n\nocc_\w+ succeeded/);
  const line = await host.sal('run', '--cwd', host.workspace(), '--', 'make && make test');
  expect([line.exitCode, line.stderr]).toEqual([1, expect.stringContaining('sh -c')]);
});

test('a key runs once for a directory, however it is spelt, and conflicts with another plan', async () => {
  const host = await startHost();
  const [witness, source, link] = [host.witness(), host.workspace(), host.path('link')];
  symlinkSync(source, link);
  const run = (cwd, key, command) => host.json('run', '--cwd', cwd, '--key', key, '--', 'sh', '-c', command);
  const first = await run(source, 'nightly', witness.command);
  writeFileSync(join(source, 'a.txt'), 'edited');
  expect(await run(link, 'nightly', witness.command)).toMatchObject({
    exitCode: 0,
    occurrence: { id: first.occurrence.id },
  });
  expect(await run(source, 'nightly', 'true')).toMatchObject({ exitCode: 3, error: { code: 'conflict' } });
  expect((await run(source, 'schedule:1:1', witness.command)).exitCode).toBe(2);
  expect(witness.count()).toBe(1);
  await run(host.workspace(), 'nightly', witness.command);
  expect(witness.count()).toBe(2);
});

test('Ctrl-C detaches and says how to cancel; logs -f and wait pick the run up again', async () => {
  const host = await startHost();
  const gate = host.gate();
  const running = host.sal('run', '--cwd', host.workspace(), '--', 'sh', '-c', `${gate.command}; echo done`);
  await once(running.stdout, 'data');
  running.kill('SIGINT');
  const { exitCode, stderr } = await running;
  const [, id] = /sal cancel (occ_\w+)/.exec(stderr);
  expect([exitCode, (await host.ok('status', id)).occurrence.state]).toEqual([130, 'running']);

  const [following, waiting] = [host.sal('logs', id, '-f'), host.json('wait', id)];
  await once(following.stdout, 'data');
  await gate.open();
  expect((await following).stdout).toBe('waiting\ndone\n');
  expect(await waiting).toMatchObject({ exitCode: 0, occurrence: { state: 'succeeded' }, task: {}, job: {} });
});

test('a follower outlasts a daemon crash, and reports the interruption', async () => {
  const host = await startHost();
  const running = host.sal('run', '--cwd', host.workspace(), '--', 'sh', '-c', host.gate().command);
  await once(running.stdout, 'data');
  await host.killDaemon();
  expect(await running).toMatchObject({
    exitCode: 1,
    stdout: 'waiting\n',
    stderr: expect.stringContaining('blocked (interrupted)'),
  });
});

test('--timeout limits the running time, and continue shows only the new output', async () => {
  const host = await startHost();
  const command = 'test -e tried && echo second || { echo first; touch tried; sleep 999; }';
  const { occurrence, exitCode } = await host.json(
    'run',
    '--cwd',
    host.workspace(),
    '--timeout',
    '2s',
    '--',
    'sh',
    '-c',
    command,
  );
  expect([exitCode, occurrence.state, occurrence.reason]).toEqual([1, 'blocked', 'limit']);
  const pastLimit = `sal continue ${occurrence.id} --extend runtime_ms=60000\n`;
  expect((await host.sal('wait', occurrence.id)).stdout).toContain(pastLimit);
  expect((await host.sal('status', occurrence.id)).stdout).toContain(pastLimit);
  expect((await host.json('logs', occurrence.job_id)).error.hint).toContain('sal jobs inspect');
  expect(await host.sal('continue', occurrence.id, '--extend', 'runtime_ms=5m')).toMatchObject({
    exitCode: 0,
    stdout: 'second\n',
  });
});

test('events --follow prints one JSON document a line, in order', async () => {
  const host = await startHost();
  const following = host.sal('events', '--follow', '--after', 0, '--json');
  const lines = createInterface({ input: following.stdout })[Symbol.asyncIterator]();
  const { occurrence } = await host.ok('run', '--detach', '--cwd', host.workspace(), '--', 'true');
  const types = [];
  for await (const line of lines) {
    const event = JSON.parse(line);
    if (event.occurrence_id === occurrence.id && types.push(event.type) === 5) {
      break;
    }
  }
  following.kill();
  expect(types).toEqual([
    'occurrence.queued',
    'occurrence.running',
    'attempt.dispatched',
    'attempt.completed',
    'occurrence.succeeded',
  ]);
});

test('escape sequences in names are shown as text', async () => {
  const host = await startHost();
  await host.run({ objective: 'red\x1b[31m\x07', steps: [{ command: 'false' }] });
  for (const command of [['status'], ['jobs', 'list'], ['inbox', 'list']]) {
    expect((await host.sal(...command)).stdout).toContain('red\\x1b[31m\\x07');
  }
});

test('wrong usage exits 2 and a wrong id exits 5, each with one JSON error', async () => {
  const host = await startHost();
  const wrong = [
    [2, 'rnu'],
    [2, 'run'],
    [2, 'run', 'missing.yaml'],
    [2, 'run', '--timeout', '90', '--', 'true'],
    [2, 'run', '--cwd', 'missing', '--', 'true'],
    [2, 'run', '--cwd', '', '--', 'true'],
    [2, 'queue', 'cancel', '--all', '--cwd', ''],
    [2, '--state', '', 'status'],
    [5, 'inbox', 'list', '--session', 'ses_nope'],
    [2, 'jobs', 'list', '--offset', '-1'],
    [2, 'jobs', 'run', 'job_x', '--key', 'k'],
    [5, 'logs', 'occ_nope'],
    [5, 'diff', '../../etc'],
    [5, 'tasks', 'inspect', 'occ_nope'],
    [5, 'jobs', 'run', 'job_x', '--key', 'k', '--revision', '1'],
  ];
  for (const [exitCode, ...args] of wrong) {
    expect(await host.json(...args), args.join(' ')).toMatchObject({
      exitCode,
      error: { message: expect.any(String) },
    });
  }
  expect((await host.ok('session', 'list')).items).toEqual([]);
});

test('a reader that leaves early gives the status of SIGPIPE, and not that of a failed run', async () => {
  const unread = createHost().sal('status');
  unread.stderr.destroy();
  expect((await unread).exitCode).toBe(141);
});

test('a state directory with a long path gets a private socket elsewhere', async () => {
  const host = await startHost({ state: join(scratchDirectory(), 'long'.repeat(30)) });
  const { socket } = statePaths(host.state);
  expect(socket.length).toBeLessThanOrEqual(103);
  expect([statSync(socket).mode & 0o777, statSync(join(socket, '..')).mode & 0o777]).toEqual([0o600, 0o700]);
  expect((await host.run({ steps: [{ command: 'true' }] })).occurrence.state).toBe('succeeded');
});

test('config gets, sets, lists and resets with no daemon, and a refused value changes nothing', async () => {
  const host = createHost();
  const file = join(host.state, 'config.json');
  writeFileSync(file, '\ufeff{\r\n  "concurrency": 7\r\n}\r\n');
  expect((await host.sal('config', 'get', 'concurrency')).stdout).toBe('7\n');
  await Promise.all(['A', 'B', 'C'].map((name) => host.ok('config', 'set', `executors.ci.env.${name}`, '1')));
  expect((await host.ok('config', 'get', 'executors.ci.env')).setting.value).toEqual({ A: '1', B: '1', C: '1' });

  const saved = readFileSync(file, 'utf8');
  expect((await host.json('config', 'set', 'concurency', '2')).error.message).toContain('"concurrency"');
  expect((await host.json('config', 'set', 'concurrency', 'many')).exitCode).toBe(2);
  expect((await host.json('config', 'get', 'logs.maxBites')).error.hint).toContain('logs.maxBytes');
  expect(readFileSync(file, 'utf8')).toBe(saved);
  await host.ok('config', 'reset', 'concurrency');
  expect((await host.ok('config', 'list')).settings).toMatchObject({ concurrency: 4, 'executors.ci.env.A': '1' });

  writeFileSync(file, '{"concurrency": 2,}');
  expect((await host.json('daemon', 'start')).error.message).toContain('config.json is not valid JSON');
});
