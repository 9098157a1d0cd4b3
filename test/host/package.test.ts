import { cpSync, existsSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { create } from 'tar';
import { expect, test } from 'vitest';
import { commitAll, git, projectRoot, writeTree } from '../support/files.ts';
import { createHost } from '../support/host.ts';
import { needs } from '../support/needs.ts';
import { expectPageWorks } from '../support/web.ts';

const timeout = 600_000;

/** The working tree as a fresh clone would have it, so that packing doesn't rebuild `dist` under the other tests. */
function freshCheckout(host) {
  const checkout = host.path('checkout');
  const files = git(projectRoot, 'ls-files', '-z', '--cached', '--others', '--exclude-standard').split('\0');
  for (const file of files.filter((file) => file && existsSync(join(projectRoot, file)))) {
    cpSync(join(projectRoot, file), join(checkout, file));
  }
  return commitAll(checkout);
}

/** Offers npm the SQLite addon that this checkout has, in place of a download or two minutes of compiling. */
async function npmEnvironment(host) {
  const sqlite = join(projectRoot, 'node_modules/better-sqlite3');
  const { version } = JSON.parse(readFileSync(join(sqlite, 'package.json'), 'utf8'));
  const prebuilds = host.path('prebuilds');
  const name = `better-sqlite3-v${version}-node-v${process.versions.modules}-${process.platform}-${process.arch}.tar.gz`;
  mkdirSync(prebuilds);
  await create({ gzip: true, cwd: sqlite, file: join(prebuilds, name) }, ['build/Release/better_sqlite3.node']);
  return {
    'npm_config_better-sqlite3_local_prebuilds': prebuilds,
    npm_config_better_sqlite3_local_prebuilds: prebuilds,
    npm_config_prefer_offline: 'true',
  };
}

async function runsAJob(host, sal) {
  const { stdout } = await execa(sal, ['run', '--', 'cat', 'a.txt'], {
    cwd: host.workspace(),
    env: host.env,
    extendEnv: false,
  });
  expect(stdout).toBe('a');
}

test('installed from `npm pack`, the command runs a job, the page works, and the client is typed', {
  timeout,
}, async (context) => {
  needs(context, 'npm', 'git');
  const host = createHost();
  const [checkout, env] = [freshCheckout(host), await npmEnvironment(host)];
  symlinkSync(join(projectRoot, 'node_modules'), join(checkout, 'node_modules'));
  const { stdout } = await execa('npm', ['pack', '--silent'], { cwd: checkout, env });
  const program = writeTree(host.path('program'), {
    'package.json': '{ "type": "module" }',
    'use.ts': `
      import { connect, waitForOccurrence } from 'sal-host/client';
      const client = await connect();
      const accepted = await client.mutate('jobs.submit', { cwd: process.argv[2] ?? '', plan: { steps: [{ command: 'true' }] } });
      console.log((await waitForOccurrence(client, accepted.occurrence.id)).occurrence.state);
      // @ts-expect-error A trigger needs a key.
      await client.mutate('jobs.run', { job_id: 'job', revision: 1 }).catch(() => client.close());`,
  });
  await execa('npm', ['install', join(checkout, stdout.split('\n').at(-1))], { cwd: program, env });
  await runsAJob(host, join(program, 'node_modules/.bin/sal'));
  await expectPageWorks(context, host, [join(program, 'node_modules/.bin/sal')]);

  expect(existsSync(join(program, 'node_modules/@temporalio'))).toBe(false);
  const worker = await execa(join(program, 'node_modules/.bin/sal'), ['temporal', 'worker'], {
    env: host.env,
    reject: false,
  });
  expect([worker.exitCode, worker.stderr]).toEqual([5, expect.stringMatching(/npm install .*@temporalio\/worker/)]);

  const types = ['--types', 'node', '--typeRoots', join(projectRoot, 'node_modules/@types')];
  const options = ['--strict', '--skipLibCheck', '--module', 'nodenext', '--target', 'es2023', ...types];
  await execa(join(projectRoot, 'node_modules/.bin/tsc'), [...options, 'use.ts'], { cwd: program });
  expect((await execa('node', ['use.js', host.workspace()], { cwd: program, env: host.env })).stdout).toBe('succeeded');
});

test('installed globally from a git URL, it builds itself and runs a job', { timeout }, async (context) => {
  needs(context, 'npm', 'git');
  const host = createHost();
  const prefix = host.path('prefix');
  const install = ['install', '--global', '--install-links', '--prefix', prefix, `git+file://${freshCheckout(host)}`];
  await execa('npm', install, { cwd: host.directory, env: await npmEnvironment(host) });
  await runsAJob(host, join(prefix, 'bin/sal'));
});
