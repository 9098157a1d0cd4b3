import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startHostBesideDisk, startHostOnDisk } from '../rigs/disk.ts';
import { writeTree } from '../support/files.ts';
import { writeScript } from '../support/git.ts';
import { needs } from '../support/needs.ts';

test('a power cut loses what was not synced, and nothing that was accepted', async (context) => {
  const host = await startHostOnDisk(context);
  const source = host.workspace();
  const { occurrence } = await host.run({ steps: [{ command: 'echo new > b.txt' }] }, source);
  const idle = await host.define({ steps: [{ command: 'cat c.txt' }] }, host.workspace({ 'c.txt': 'c\n' }));
  const unsynced = host.disk.reach(join(host.disk.path, 'unsynced'));
  writeFileSync(unsynced, 'data');
  await host.powerCycle();

  expect(existsSync(unsynced) && readFileSync(unsynced, 'utf8')).toBeFalsy();
  await host.ok('apply', occurrence.id);
  expect(readFileSync(join(source, 'b.txt'), 'utf8')).toBe('new\n');
  const started = await host.ok('jobs', 'run', idle.id, '--key', 'k', '--revision', 1);
  expect((await host.wait(started.occurrence.id)).occurrence.state).toBe('succeeded');
});

test.for(['git', 'git-with-reftable'])('a branch that was reported outlasts a power cut (%s)', async (git, context) => {
  needs(context, git);
  const host = await startHostBesideDisk(context);
  const cwd = join(host.disk.path, 'repository');
  const inRepository = (script) => host.disk.run('sh', '-c', `mkdir -p "$1" && cd "$1" && ${script}`, 'sh', cwd);
  const commit = `${git} -c user.name=sal -c user.email=sal@localhost commit -qm Begin --allow-empty`;
  inRepository(`${git} init -q ${git === 'git' ? '' : '--ref-format=reftable'} && ${commit} && sync -f .`);
  const bin = writeTree(host.path('bin'), {});
  if (git !== 'git') {
    writeScript(bin, 'git', `exec ${git} "$@"`);
  }
  const plan = { steps: [{ command: 'touch new' }], connector: 'git-branch' };
  const { occurrence } = await host.run(plan, cwd, { environment: { PATH: `${bin}:${process.env.PATH}` } });
  host.disk.cutPower();
  host.disk.repair();

  expect(inRepository(`${git} ls-tree --name-only sal/${occurrence.id}`)).toBe('new');
});

test('an apply that was reported outlasts a power cut, and leaves nothing else', async (context) => {
  const host = await startHostBesideDisk(context);
  const cwd = join(host.disk.path, 'source');
  host.disk.run('sh', '-c', 'mkdir "$1" && echo old > "$1/a.txt" && sync -f "$1"', 'sh', cwd);
  const { occurrence } = await host.run({ steps: [{ command: 'echo new > a.txt' }] }, cwd);
  await host.client.mutate('occurrences.apply', { occurrence_id: occurrence.id });
  host.disk.cutPower();
  host.disk.repair();

  expect(host.disk.run('ls', '-A', cwd)).toBe('a.txt');
  expect(host.disk.run('cat', join(cwd, 'a.txt'))).toBe('new');
});
