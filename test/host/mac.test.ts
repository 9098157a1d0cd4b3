import { existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { identityOf } from '../../dist/executors/process-table.js';
import { macTools } from '../rigs/mac.ts';
import { linesOf, projectRoot, scratchDirectory, writeTree } from '../support/files.ts';
import { startHost } from '../support/host.ts';
import { needs } from '../support/needs.ts';

/* The Mac's paths, on Linux, against stand-ins for its tools. The selftest in host-install.test.ts takes more of them. */

const step = (command, more = {}) => ({ steps: [{ key: 'only', command }], ...more });

test('many files get a plain sync each and then one full flush, and no failure is lost', async (context) => {
  needs(context, 'strace');
  const mac = macTools(context);
  const names = [...Array.from({ length: 30 }, (_, index) => `${index}`), ' a\nb; $(c) é|'];
  const top = writeTree(scratchDirectory(), Object.fromEntries(names.map((name) => [name, name])));
  const trace = join(scratchDirectory(), 'trace');
  const program = `import { readdirSync } from 'node:fs';
    import { syncAll } from ${JSON.stringify(join(projectRoot, 'dist/storage/durable.js'))};
    syncAll('.', [...readdirSync('.', 'buffer'), '.']);`;
  async function sync(...faults) {
    const command = [process.execPath, '--input-type=module', '-e', program];
    const args = ['-f', '--seccomp-bpf', '-Y', '-o', trace, '-e', 'trace=fsync', ...faults, ...command];
    const { stderr } = await execa('strace', args, { cwd: top, env: mac.env, reject: false });
    const syncers = linesOf(trace).flatMap((line) => /<(\w+)> +fsync/.exec(line)?.[1] ?? []);
    return { stderr, by: syncers.map((name) => (name === 'perl' ? 'plain' : 'full')) };
  }

  expect((await sync()).by).toEqual([...Array(32).fill('plain'), 'full']);

  const failed = await sync('-e', 'inject=fsync:error=EIO:when=3');
  expect(failed).toEqual({ by: Array(3).fill('plain'), stderr: expect.stringMatching(/Can't flush .*Input\/output/s) });

  rmSync(join(mac.directory, 'perl'));
  expect((await sync()).by).toEqual(Array(32).fill('full'));
});

test('a guarded folder and a locked keychain are named at definition, by doctor and in the failure', async (context) => {
  const mac = macTools(context);
  const agents = { helper: { command: ['sh', '-c', 'echo Not logged in >&2; exit 1'] } };
  const host = await startHost({ env: mac.env, settings: { agents } });
  const project = writeTree(join(host.env.HOME, 'Documents/project'), { 'a.txt': 'a' });
  const add = (name, cwd, ...rest) =>
    host.json('schedules', 'add', '--name', name, '--every', '24h', '--source', 'live', '--cwd', cwd, ...rest);
  const asking = { agent: 'helper', steps: [{ key: 'ask', instruction: 'Hello' }] };
  mac.turn('locked');

  const added = await add('night', project, host.file(asking));

  expect(added.warnings.join('\n')).toMatch(/macOS guards .*Documents\..*\n.*login keychain.*unlock-keychain/);
  expect((await host.run(asking)).occurrence).toMatchObject({
    reason: 'agent_login',
    message: expect.stringContaining('locked keychain'),
  });

  mac.turn('no-consent');

  const wayOut = expect.stringContaining('Full Disk Access');
  const [refused, doctor, night] = await Promise.all([
    add('other', project, '--', 'true'),
    host.json('doctor'),
    host.json('schedules', 'run', 'night'),
  ]);
  expect(refused.error).toMatchObject({ message: expect.stringContaining('has not given consent'), hint: wayOut });
  expect(doctor.findings.filter(({ check }) => check === 'access')).toMatchObject([
    { severity: 'error', message: expect.stringContaining(project), remedy: wayOut },
    { severity: 'warning', message: expect.stringContaining('keychain') },
  ]);
  expect((await host.wait(night.occurrence.id)).occurrence).toMatchObject({ state: 'blocked', message: wayOut });
});

test('seatbelt gives a command a home of its own, and is refused where it confines nothing', async (context) => {
  const mac = macTools(context);
  const odd = '.tool") (allow default';
  const box = { engine: 'seatbelt', readable: [`~/${odd}`], writable: ['~/deep/cache'] };
  const executors = { box, lacking: { engine: 'seatbelt', readable: ['/no/such/path'] } };
  const host = await startHost({ env: mac.env, settings: { executors } });
  writeTree(host.env.HOME, { [`${odd}/a`]: 'shown\n', 'deep/cache/old': '', secret: 'hidden\n' });
  const work = `cat ~/.tool*/a; ls ~; touch ~/deep/cache/new made; mkdir -p ~/x/y; chmod 0 ~/x; echo "in $TMPDIR"
    ! touch ~/.tool*/a && ! cat ${host.env.HOME}/secret`;

  const { occurrence } = await host.run(step(work, { executor: 'box' }));

  const output = await host.output(occurrence.id);
  expect(occurrence.state, output).toBe('succeeded');
  expect(output).toContain('shown\ndeep\nin /tmp/');
  expect(readdirSync(join(host.env.HOME, 'deep/cache'))).toEqual(['new', 'old']);
  expect(existsSync(dirname(/^in (.*)/m.exec(output)[1]))).toBe(false);
  await expect(host.submit(step('true', { executor: 'lacking' }))).rejects.toThrow('/no/such/path does not exist');

  mac.turn('confines-nothing');

  await expect(host.submit(step('true', { executor: 'box' }))).rejects.toThrow(
    'let the command read a hidden file, write outside its root, signal a process outside the sandbox, reach the network.',
  );
});

test("under seatbelt, mktemp and zsh use the command's own temporary directory", async (context) => {
  needs(context, 'zsh');
  const host = await startHost({
    env: macTools(context).env,
    settings: { executors: { box: { engine: 'seatbelt' } } },
  });
  // GNU's mktemp refuses a prefix as Apple's takes it, so only the wrapper can answer those calls here.
  const work = `set -e
    { mktemp; mktemp -dt 'a $b'; mktemp --directory -t c; mktemp own.XXXXXX; mktemp -p . own.XXXXXX; } >made
    zsh -fc 'echo =(true)' >>made
    sed "s|^$TMPDIR/|TMPDIR/|" made; ls -dp "$TMPDIR"/c.*`;

  const { occurrence } = await host.run(step(work, { executor: 'box', env: { PATH: '/usr/bin:/bin' } }));

  expect((await host.output(occurrence.id)).trim().split('\n')).toEqual(
    [
      /^TMPDIR\/tmp\.\w{10}$/,
      /^TMPDIR\/a \$b\.\w{10}$/,
      /^TMPDIR\/c\.\w{10}$/,
      /^own\.\w{6}$/,
      /^\.\/own\.\w{6}$/,
      /^TMPDIR\/zsh\w+$/,
      /\/c\.\w{10}\/$/,
    ].map((line) => expect.stringMatching(line)),
  );
});

test("a dead daemon's orphan is found by its tag, and a frozen daemon does not outlast launchd's limit", async (context) => {
  const mac = macTools(context);
  const host = await startHost({ env: { ...mac.env, SAL_STOP_SECONDS: '0.6' } });
  const { id } = await host.submit(step('(setsid sleep 60 & echo "orphan $!"); sleep 60'));
  const orphan = Number((await host.output(id, /orphan (\d+)\n/))[1]);
  const { pid, supervisor_pid } = await host.daemon();
  const [hold] = readdirSync(join(mac.directory, 'awake'));
  expect(readFileSync(join(mac.directory, 'awake', hold), 'utf8')).toBe(`-i -w ${pid}\n`);

  process.kill(pid, 'SIGSTOP');
  process.kill(supervisor_pid, 'SIGTERM');

  // Sooner than the watch for a hang would act.
  await expect.poll(() => identityOf(supervisor_pid), { timeout: 15_000 }).toBe(null);
  expect([pid, orphan, Number(hold)].map(identityOf)).toEqual([null, null, null]);
  expect(JSON.parse(readFileSync(join(host.state, 'supervisor.json'), 'utf8')).state).toBe('stopped');
});

test('an agent that floods its output is ended, though the sweep waits for ps', async (context) => {
  const host = await startHost({ env: macTools(context).env, settings: { agents: { flood: { command: ['yes'] } } } });
  const { occurrence } = await host.run({ agent: 'flood', steps: [{ instruction: 'Hello' }] });
  expect(occurrence.reason).toBe('agent_protocol');
});
