import { once } from 'node:events';
import { chmodSync, existsSync, readdirSync, readFileSync, readlinkSync, rmSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { beforeEach, expect, onTestFinished, test } from 'vitest';
import { inBubblewrap } from '../../dist/executors/bubblewrap.js';
import { listProcesses } from '../../dist/executors/process-table.js';
import { scratchDirectory, writeTree } from '../support/files.ts';
import { startHost } from '../support/host.ts';
import { needs } from '../support/needs.ts';

beforeEach((context) => needs(context, 'linux', 'bwrap'));

function startSandboxHost(profile = {}, options = {}) {
  return startHost({ settings: { executors: { box: { engine: 'bubblewrap', ...profile } } }, ...options });
}

const inBox = (command, more = {}) => ({ executor: 'box', steps: [{ command }], ...more });

async function outputOf(host, plan, source) {
  const { occurrence } = await host.run(plan, source);
  const output = await host.output(occurrence.id);
  expect(occurrence.state, `${occurrence.message}\n${output}`).toBe('succeeded');
  return output;
}

/** A `bwrap` that fails as it does where user namespaces are forbidden. */
function breakBubblewrap(directory) {
  writeTree(directory, { bwrap: '#!/bin/sh\necho "bwrap: No permissions to create new namespace" >&2\nexit 1\n' });
  chmodSync(join(directory, 'bwrap'), 0o755);
}

test('only the root is writable, and the state, socket and home are hidden, as the source is by the root', async () => {
  const host = await startSandboxHost();
  const source = host.workspace();
  writeTree(host.env.HOME, { private: 'x' });
  const hidden = [`${host.state}/ledger.db`, `${host.state}/sal.sock`, `${host.env.HOME}/private`];
  const script = `
    for path in ${hidden.join(' ')}; do test ! -e "$path" || echo "sees $path"; done
    for path in /usr /etc ${host.state}; do test ! -w "$path" || echo "may write $path"; done
    touch ~/note ${host.directory}/note && echo changed > a.txt && echo done > /dev/stderr
    grep CapEff /proc/self/status; readlink /proc/self/ns/pid`;
  const acceptance = [{ command: `grep -q changed a.txt && grep -q changed ${source}/a.txt` }];
  const output = await outputOf(host, inBox(script, { acceptance }), source);
  expect(output).toMatch(/^done\nCapEff:\s+0+\npid:/);
  expect(output).not.toContain(readlinkSync('/proc/self/ns/pid'));
  expect(readFileSync(join(source, 'a.txt'), 'utf8')).toBe('a\n');
  expect([host.env.HOME, host.directory].filter((directory) => existsSync(join(directory, 'note')))).toEqual([]);
});

test('a profile lists what is readable and writable, and the state directory inside it stays hidden', async () => {
  const home = writeTree(scratchDirectory(), { 'dotfiles/tool/config': 'listed\n', 'cache/old': '', private: '' });
  symlinkSync(join(home, 'dotfiles/tool'), join(home, '.tool'));
  const executors = {
    box: { engine: 'bubblewrap', readable: ['~/.tool'], writable: ['~/cache'] },
    wide: { engine: 'bubblewrap', readable: ['~'] },
  };
  const host = await startHost({ settings: { executors }, env: { HOME: home }, state: join(home, 'state') });
  const script = 'cat ~/.tool/config && test ! -w ~/.tool/config && test ! -e ~/private && touch ~/cache/new';
  expect(await outputOf(host, inBox(script))).toBe('listed\n');
  expect(readdirSync(join(home, 'cache'))).toEqual(['new', 'old']);
  expect(await outputOf(host, inBox('test -e ~/private && ls ~/state', { executor: 'wide' }))).toBe('roots\n');
});

test.for([true, false])('with network %s, a server on loopback is reached or not', async (network) => {
  const server = createServer((socket) => socket.end()).listen(0, '127.0.0.1');
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  const host = await startSandboxHost({ network, readable: [join(process.execPath, '../..')] });
  const script = `net.connect(${server.address().port}, '127.0.0.1', () => console.log('reached'))
    .on('error', (error) => console.log(error.code))`;
  expect(await outputOf(host, inBox([process.execPath, '-e', script]))).toBe(network ? 'reached\n' : 'ECONNREFUSED\n');
});

test.for(['cancel', 'crash'])(
  'a %s ends every process in the sandbox, and none had a secret as an argument',
  async (end) => {
    const host = await startSandboxHost();
    await host.ok('secrets', 'set', 'TOKEN', { input: 'sk-in-the-box' });
    const script = `setsid sh -c 'trap "" TERM; echo "up $TOKEN"; sleep 999' & sleep 999`;
    const { id } = await host.submit(inBox(script, { secrets: ['TOKEN'] }));
    await host.output(id, /up \*\*\*/);
    const running = async () => (await listProcesses(`SAL_OCCURRENCE_ID=${id}`)).filter((row) => row.isMarked);
    const commandLines = (await running()).map(({ pid }) => readFileSync(`/proc/${pid}/cmdline`, 'utf8')).join();
    expect(commandLines).toContain('--unshare-all');
    expect(commandLines).not.toContain('sk-in-the-box');
    await (end === 'cancel' ? host.ok('cancel', id) : host.killDaemon());
    expect((await host.wait(id)).occurrence.state).toBe(end === 'cancel' ? 'cancelled' : 'blocked');
    expect(await running()).toEqual([]);
  },
);

test('an engine that does not work refuses definition and admission, and blocks an admitted run', async () => {
  const programs = scratchDirectory();
  const host = await startSandboxHost({}, { env: { PATH: `${programs}:${process.env.PATH}` } });
  const job = await host.define(inBox('true'));
  const { occurrence } = await host.run(inBox('test -e tried || { touch tried; exit 3; }'));
  breakBubblewrap(programs);

  const witness = host.witness();
  const refusal = await host.json(
    'run',
    '--cwd',
    host.workspace(),
    '--executor',
    'box',
    '--',
    'sh',
    '-c',
    witness.command,
  );
  expect(refusal).toMatchObject({ exitCode: 2, error: { message: expect.stringContaining('No permissions') } });
  expect(witness.count()).toBe(0);
  expect((await host.json('jobs', 'run', job.id, '--key', 'k', '--revision', 1)).exitCode).toBe(2);
  const blocked = await host.json('continue', occurrence.id);
  expect(blocked.occurrence).toMatchObject({ state: 'blocked', reason: 'executor_unavailable' });

  rmSync(join(programs, 'bwrap'));
  expect((await host.ok('continue', occurrence.id)).occurrence.state).toBe('succeeded');
  expect((await host.ok('jobs', 'run', job.id, '--key', 'k', '--revision', 1)).duplicate).toBe(false);
});

test('bad profiles are refused, and a missing program is no reason to skip', async () => {
  const host = await startSandboxHost();
  const unconfined = await host.json('config', 'set', 'executors.process.network', 'false');
  expect(unconfined.error.message).toContain('isolates nothing');
  const { occurrence } = await host.run(inBox('true', { when: ['no-such-program'] }));
  expect(occurrence).toMatchObject({ state: 'failed', reason: 'when_failed' });
  await host.ok('config', 'set', 'executors.box.readable', '["~/absent"]');
  await expect(host.submit(inBox('true'))).rejects.toThrow(/absent/);
});

test('an agent whose program the sandbox hides is not started, and the message says what to list', async () => {
  const host = await startSandboxHost();
  const [inHome, elsewhere] = [host.env.HOME, scratchDirectory()].map((top) =>
    join(writeTree(top, { agent: '#!/bin/sh\n' }), 'agent'),
  );
  const messageFor = async (program, index) => {
    await host.ok('agents', 'add', `hidden${index}`, '--', program);
    const { occurrence } = await host.run({
      executor: 'box',
      agent: `hidden${index}`,
      steps: [{ instruction: 'Go.' }],
    });
    expect(occurrence.reason).toBe('agent_not_started');
    return occurrence.message;
  };
  chmodSync(inHome, 0o755);
  chmodSync(elsewhere, 0o755);
  const [first, second] = await Promise.all([inHome, elsewhere].map(messageFor));
  expect(first).toContain(`hides ${host.env.HOME}, and so ${inHome}: list`);
  expect(second).toContain(`, and so ${elsewhere}: list the directory where it is installed as \`readable\``);
  expect(second).not.toContain('your home');
});

test("the loader's variables are set only inside the sandbox", () => {
  const launch = { argv: ['true'], cwd: '/', env: { LD_LIBRARY_PATH: 'lib', CI: '1' } };
  const { argv, env } = inBubblewrap(launch, {}, { root: scratchDirectory(), hidden: [] });
  expect(env).toEqual({ CI: '1' });
  expect(argv.join(' ')).toContain('--setenv LD_LIBRARY_PATH lib');
});

test('changing the executor under an admitted job blocks it and names the change, across a restart', async () => {
  const host = await startSandboxHost();
  const { id, root } = await host.submit({
    executor: 'box',
    steps: [{ command: 'mkfifo gate; echo waiting; cat gate; rm gate' }, { command: 'touch second' }],
  });
  await host.output(id, /waiting/);
  await host.ok('config', 'set', 'executors.box.network', 'true');
  writeTree(root, { gate: '' });
  const named = expect.stringContaining('executor.network was false and is now true');
  expect((await host.wait(id)).occurrence).toMatchObject({ state: 'blocked', reason: 'scope_changed', message: named });
  await host.killDaemon();
  expect((await host.json('continue', id)).error).toMatchObject({ code: 'scope_changed', message: named });
  expect(existsSync(join(root, 'second'))).toBe(false);
});
