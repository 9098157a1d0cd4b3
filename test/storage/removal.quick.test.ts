import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { diskUse } from '../../dist/storage/disk-use.js';
import { parseMountInfo, parseMountOutput } from '../../dist/storage/mounts.js';
import { removeFile, removeTree } from '../../dist/storage/removal.js';
import { nestDeeply, projectRoot, scratchDirectory, writeTree } from '../support/files.ts';
import { needs } from '../support/needs.ts';

test('a link to a directory goes, and what it points to stays as it was', () => {
  const kept = writeTree(scratchDirectory(), { file: 'mine' });
  const tree = writeTree(scratchDirectory(), { 'inner/file': '' });
  fs.chmodSync(kept, 0o500);
  for (const name of ['one', 'two', 'three', 'inner/four']) {
    fs.symlinkSync(kept, join(tree, name));
  }
  fs.chmodSync(join(tree, 'inner'), 0);

  removeFile(join(tree, 'one'));
  removeTree(join(tree, 'two'));
  removeTree(`${tree}/three/`);
  removeTree(join(tree, 'inner'));

  expect(fs.readdirSync(tree)).toEqual([]);
  expect(fs.readdirSync(kept)).toEqual(['file']);
  expect(fs.statSync(kept).mode & 0o777).toBe(0o500);
});

test('nothing calls rmSync, which some releases of Node refuse a link to a directory', () => {
  const source = join(projectRoot, 'src');
  const files = fs.readdirSync(source, { recursive: true }).filter((name) => /\.tsx?$/.test(name));

  expect(files.filter((name) => fs.readFileSync(join(source, name), 'utf8').includes('rmSync('))).toEqual([]);
});

test('a tree 3,000 deep is measured as du measures it, and removed', () => {
  const top = writeTree(join(scratchDirectory(), 'top'), {});
  execFileSync('sh', ['-c', nestDeeply], { cwd: top });
  const kibibytes = Number.parseInt(execFileSync('du', ['-sk', top], { encoding: 'utf8' }), 10);

  expect(diskUse(top)).toBe(kibibytes * 1024);
  removeTree(top);
  expect(fs.existsSync(top)).toBe(false);
});

test('the tables of mounts of Linux and macOS are read', () => {
  expect(parseMountInfo('36 35 98:0 /x /a\\040b/c\\134\\012 rw - ext4 /dev/sda rw\n')).toEqual(['/a b/c\\\n']);
  const mac = [
    '/dev/disk3s5 on /System/Volumes/Data (apfs, local)',
    '/dev/disk4s1 on /System/Volumes/Data/Users/a/on (1) (hfs, local)',
    'map auto_home on /Users/a/b on c (autofs)',
  ];
  expect(parseMountOutput(mac.join('\n'))).toEqual(['/System/Volumes/Data', '/Users/a/on (1)', '/Users/a/b on c']);
});

test('a durable write sends its bytes once, and a full disk keeps the old content', (context) => {
  needs(context, 'linux', 'root', 'unshare');
  const script = `
    import { readdirSync, readFileSync } from 'node:fs';
    import { writeDurably } from ${JSON.stringify(join(projectRoot, 'dist/storage/durable.js'))};
    const written = () => Number(/wchar: (\\d+)/.exec(readFileSync('/proc/self/io', 'utf8'))[1]);
    const before = written();
    writeDurably('file', 'a'.repeat(100_000));
    const copies = Math.round((written() - before) / 100_000);
    try {
      writeDurably('file', 'b'.repeat(200_000));
    } catch ({ code }) {
      console.log(copies, code, readFileSync('file', 'utf8') === 'a'.repeat(100_000), ...readdirSync('.'));
    }`;
  const inSmallDisk = 'mount -t tmpfs -o size=256k none "$0" && cd "$0" && "$1" --input-type=module -e "$2"';
  const argv = ['-m', 'sh', '-c', inSmallDisk, scratchDirectory(), process.execPath, script];

  expect(execFileSync('unshare', argv, { encoding: 'utf8', env: { PATH: process.env.PATH } })).toBe(
    '1 ENOSPC true file\n',
  );
});
