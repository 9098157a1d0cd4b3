import { spawn } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { startHostOnDisk } from '../rigs/disk.ts';
import { describeTree, nestDeeply, writeTree } from '../support/files.ts';
import { createHost, startHost } from '../support/host.ts';
import { needs } from '../support/needs.ts';
import { oneStep } from '../support/plans.ts';

test('what a step mounts in its root is never read, measured or removed, and the root is reported', async (context) => {
  const host = await startHostOnDisk(context);
  const { disk } = host;
  // On the filesystem of the roots, so that the device numbers are the same.
  const mine = join(disk.path, 'mine');
  writeTree(disk.reach(mine), { 'locked/large': Buffer.alloc(4 << 20, 1), single: 'mine' });
  fs.chmodSync(disk.reach(join(mine, 'locked')), 0o500);
  const before = describeTree(disk.reach(mine));
  const mount = `mkdir 'a b' && mount --bind ${mine} 'a b' && mount --bind ${mine}/single a.txt`;

  const passing = await host.run({ steps: [{ command: mount }, { command: "umount 'a b' a.txt" }] });
  expect(passing.occurrence).toMatchObject({ state: 'succeeded', result: { changed: 0 } });

  const { id, root, ...ending } = (await host.run(oneStep(mount))).occurrence;
  expect(ending).toMatchObject({ state: 'blocked', reason: 'result_unsaved' });
  expect(ending.message).toContain(`${root}/a b, ${root}/a.txt`);
  expect(JSON.stringify(await host.ok('du'))).toMatch(/"roots":\d{1,5},/);
  expect(await host.json('cancel', '--discard', id)).toMatchObject({ exitCode: 3 });
  await host.restart();
  const { warnings } = await host.ok('prune', '--keep', '0');
  const finding = (await host.json('doctor')).findings.find(({ message }) => message.includes(`${root}/a b`));
  expect(warnings).toEqual([`${finding.message} ${finding.remedy}`]);
  expect(describeTree(disk.reach(mine))).toEqual(before);

  disk.run('sh', '-c', /`(.*)`/.exec(finding.remedy)[1]);
  expect(await host.ok('prune')).toMatchObject({ warnings: [], prune: { roots: { count: 1 } } });
  expect(describeTree(disk.reach(mine))).toEqual(before);

  const source = writeTree(host.path('source'), { gone: '', 'volume/file': '' });
  disk.run('mount', '--bind', mine, join(source, 'volume'));
  const { occurrence } = await host.run(oneStep('rm gone; echo new > volume/single'), source);
  expect((await host.json('apply', occurrence.id)).error.message).toContain('volume is a mount');
  expect(fs.readdirSync(source)).toEqual(['gone', 'volume']);
});

/** An exFAT disk in the mount namespace of a host's daemon. */
async function mountExfat({ disk, directory }) {
  const [image, top] = [join(directory, 'exfat.img'), writeTree(join(directory, 'exfat'), {})];
  disk.run('sh', '-c', 'truncate -s 16M "$0" && mkfs.exfat "$0"', image);
  const device = disk.run('losetup', '--find', '--show', image);
  const driver = spawn('nsenter', disk.inside('sh', '-c', 'PATH=$PATH:/sbin mount.exfat-fuse "$0" "$1"', device, top));
  const [status] = await once(driver, 'exit');
  // The device is in use, so this only has it let go at the unmount.
  disk.run('losetup', '--detach', device);
  expect(status).toBe(0);
  onTestFinished(() => void disk.run('umount', '--lazy', top));
  return top;
}

test('apply on a disk that ignores case and keeps no modes', async (context) => {
  needs(context, 'mkfs.exfat', 'mount.exfat-fuse', 'losetup');
  const host = await startHostOnDisk(context);
  const top = await mountExfat(host);
  let sources = 0;
  async function prepare(files, command) {
    const source = join(top, `source-${++sources}`);
    const reached = writeTree(host.disk.reach(source), files);
    const { occurrence } = await host.run(oneStep(command), source);
    const apply = () => host.client.mutate('occurrences.apply', { occurrence_id: occurrence.id });
    const list = () => host.disk.run('sh', '-c', 'cd "$0" && grep -r "" . | LC_ALL=C sort', source).split('\n');
    return { reached, apply, list };
  }

  const renames = await prepare(
    { 'Readme.md': 'same', Edited: 'old', 'Docs/a': 'a', 'Kept/b': 'b', Build: 'file', 'Out/c': 'c', Été: 'e' },
    `mv Readme.md README.md; mv Edited edited; echo new > edited; mv Docs docs; mv Kept kept; mv Été été
     rm -r Build Out; mkdir build; echo x > build/x; echo y > out; echo z > added; chmod 600 added`,
  );
  writeTree(renames.reached, { 'Kept/later': 'mine' });
  await renames.apply();
  const renamed = ['README.md:same', 'added:z', 'build/x:x', 'docs/a:a', 'edited:new', 'kept/b:b', 'kept/later:mine'];
  const expected = [...renamed, 'out:y', 'été:e'].map((line) => `./${line}`);
  expect(renames.list()).toEqual(expected);
  expect(await renames.apply()).toMatchObject({ applied: 0 });
  expect(renames.list()).toEqual(expected);

  for (const [command, cause] of [
    ['echo 1 > new; echo 2 > NEW', /both new and NEW/],
    ['echo 2 > KEPT', /both KEPT and kept/],
    ['mkdir new; echo 1 > new/a; echo 2 > NEW', /both NEW and new/],
    ['mkdir .GIT; echo 1 > .GIT/hook', /both .GIT and .git/],
    ['ln -s kept link', /Can't write/],
  ]) {
    const refused = await prepare({ kept: 'k', gone: 'g', '.git/HEAD': 'h' }, `rm gone; ${command}`);
    await expect(refused.apply()).rejects.toThrow(cause);
    expect(refused.list()).toEqual(['./.git/HEAD:h', './gone:g', './kept:k']);
  }
});

test("what a killed apply leaves is never captured, and the next apply removes it but nothing of the user's", async () => {
  const host = await startHost();
  const mine = { '.sal-apply_notes/0': 'mine', '.sal-apply_0123456789ab/notes': 'mine', '.sal-apply_0123456789ac': '' };
  const source = host.workspace({ ...mine, old: 'text' });
  const { occurrence } = await host.run(oneStep('mv old new'), source);
  const names = fs.readdirSync(source);
  const { pid } = await host.daemon();

  host.crashAt('apply-deleted');
  await host.sal('apply', occurrence.id);
  await host.replacementOf(pid);
  // This is how version 0.1.0 left one.
  writeTree(source, { '.sal-apply_abcdefghjkmn/0': 'staged' });
  const listing = await host.run(oneStep('ls -d .sal-apply_*'), source);
  expect((await host.output(listing.occurrence.id)).match(/^\.sal-apply_\w+$/gm).sort()).toEqual(names.slice(0, 3));

  await host.ok('apply', occurrence.id);
  expect(fs.readdirSync(source)).toEqual([...names.slice(0, 3), 'new']);
});

test('apply leaves the empty directories of an ignored tree that a step removed', async () => {
  const host = await startHost();
  const source = host.workspace({ '.gitignore': 'data/\nout/\n', 'data/version': '', 'old/a': '' });
  for (const directory of ['data/spaces', 'old/empty', 'out']) {
    fs.mkdirSync(join(source, directory));
  }
  const { occurrence } = await host.run(oneStep('rm -r data old out; touch out'), source);

  await host.ok('apply', occurrence.id);

  const left = fs.readdirSync(source, { recursive: true }).sort();
  expect(left).toEqual(['.gitignore', 'data', 'data/spaces', 'data/version', 'out']);
  expect(fs.statSync(join(source, 'out')).isFile()).toBe(true);
});

test('directories 3,000 deep stop a run with their cause, and its root can be removed', async () => {
  const host = await startHost();

  const { occurrence } = await host.run(oneStep(nestDeeply));

  expect(occurrence).toMatchObject({ state: 'blocked', reason: 'result_unsaved' });
  expect(occurrence.message).toMatch(/^Directories are nested too deep: .{1,300}$/);
  await host.ok('cancel', '--discard', occurrence.id);
  expect(fs.readdirSync(join(host.state, 'roots'))).toEqual([]);
  expect(fs.readdirSync(join(host.state, 'tmp')).filter((name) => !name.startsWith('pipe_'))).toEqual([]);
});

test("a state directory that is also a person's own loses none of their files", async () => {
  const host = createHost();
  const mine = [
    ...['tmp/notes.txt', 'tmp/backup_202401011200/a', 'cache/pip/wheel', 'logs/today.log', 'roots/carrot'],
    ...['queue/todo.md', 'plugin-data/notes.txt', 'scans/page.json'],
  ];
  const leftOver = ['tmp/root_abcdefghjkmn/half', 'queue/ent_abcdefghjkmn.md'];
  writeTree(host.state, Object.fromEntries([...mine, ...leftOver].map((path) => [path, ''])));
  for (const path of [...mine, ...leftOver]) {
    fs.utimesSync(join(host.state, path), 1e9, 1e9);
  }

  await host.ok('daemon', 'start');
  const { occurrence } = await host.run(oneStep('touch new'));
  const { patch } = await host.client.query('occurrences.diff', { occurrence_id: occurrence.id });
  const saved = join(host.state, `tmp/${patch}.patch`);
  expect(fs.existsSync(saved)).toBe(true);
  await host.restart(() => host.ok('prune', '--older-than', '0s'));
  await host.ok('queue', 'prune');
  await host.ok('db', 'reset', '--data', '--yes');

  expect([...mine, ...leftOver].filter((path) => fs.existsSync(join(host.state, path)))).toEqual(mine);
  expect(fs.existsSync(saved)).toBe(false);
});
