import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { lstatSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { provision } from '../../dist/workspace/provision.js';
import { settleRoot } from '../../dist/workspace/settle.js';
import { retireRoots } from '../../dist/workspace/spares/reuse.js';
import { listSpares } from '../../dist/workspace/spares/shelf.js';
import { describeTree, scratchDirectory, writeTree } from '../support/files.ts';
import { needs } from '../support/needs.ts';
import { seeded } from '../support/seeded.ts';
import { openStore } from '../support/store.ts';

const directories = ['a', 'a/b', 'a/b/c', 'd', 'd/e', 'sealed'];
const files = ['.', ...directories].flatMap((directory) => ['x', 'y', 'z'].map((name) => `${directory}/${name}`));

function makeSource() {
  const source = writeTree(join(scratchDirectory(), 'source'), Object.fromEntries(files.map((path) => [path, path])));
  writeTree(source, { '.gitignore': 'shim\n', 'a/shim': `#!${source}/a/x\n` });
  symlinkSync('x', join(source, 'a/link'));
  execFileSync('chmod', ['555', join(source, 'sealed')]);
  return source;
}

/** Provisions roots of one source, each under the same name, so that they can be compared byte for byte. */
function openRoots(source) {
  const { paths, context, capture } = openStore();
  const root = join(paths.roots, 'root');
  return {
    paths,
    context,
    root,
    make: async (using = context) => provision(using, { origin: await capture(source), root }).digest,
    retire: (using = context) => expect(retireRoots(using, { roots: [root] })).toEqual({}),
  };
}

const inodeOf = (path) => `${lstatSync(path).ino} ${lstatSync(path).birthtimeMs}`;

/** With owners, link counts, times to the millisecond, attributes and ACLs. */
const survey = (root) => ({
  tree: describeTree(root),
  status: execFileSync('sh', ['-c', `find . -mindepth 1 -printf '%p %U %G %n %.14T@\\n' | sort`], {
    cwd: root,
  }).toString(),
  top: lstatSync(root).mode,
  attributes: execFileSync('getfattr', ['-RhP', '-d', '-m', '-', '.'], { cwd: root }).toString(),
});

/** Each hides its work as well as a step can: it puts back the size and the mtimes. */
function damages(random, outside) {
  const [file, other] = [random.pick(files), random.pick(files)];
  const [directory, place] = [random.pick(directories), random.pick(['.', ...directories])];
  const any = random.pick([file, place]);
  return [
    `printf '!' | dd of=${file} conv=notrunc`,
    `echo secret >> ${file}`,
    `rm ${file}`,
    `rm ${file}; mkfifo ${place}/fifo; mkdir ${file}`,
    `cp -p ${file} copy; mv copy ${other}`,
    `mv ${file} aside; mv ${other} ${file}; mv aside ${other}`,
    `ln -f ${file} ${other}`,
    `ln -f ${file} ${outside}/linked`,
    `echo secret > ${place}/new`,
    `mkdir -p ${place}/n/e/w; chmod 0 ${place}/n`,
    `touch "${place}/$(printf '\\377')"`,
    `chmod ${random.pick(['0', '500', '2777', '4755'])} ${any}`,
    `chown 1:1 ${any}`,
    `setfattr -n user.secret -v 1 ${any}`,
    `setfacl -m u:1:rwx ${any}`,
    `setfacl -d -m u:1:rwx ${place}`,
    `touch -d 2001-01-01 ${any}`,
    `rm -rf ${directory}`,
    `rm -rf ${directory}; ln -s ${outside} ${directory}`,
    `rm -rf ${directory}; echo secret > ${directory}`,
    `mv ${directory} moved; mkdir ${directory}; mv moved/* ${directory}`,
    `mv a swapped; mv d a; mv swapped d`,
    'ln -sfn y a/link',
  ].map((damage) =>
    damage.startsWith('touch -d')
      ? damage
      : `touch -hr ${any} ${outside}/time; ${damage}; touch -chr ${outside}/time ${any}`,
  );
}

function edits(random) {
  const [file, directory] = [random.pick(files), random.pick(directories)];
  return [
    'true',
    `echo more >> ${file}`,
    `touch ${file}`,
    `chmod +x ${file}`,
    `chmod 750 ${directory}`,
    `rm ${file}`,
    `mkdir -p ${directory}/new; echo new > ${directory}/new/x`,
    'rm -rf d/e; echo file > d/e',
    'rm d/e; mkdir d/e',
    'ln -sfn z a/link',
  ];
}

test('however a step damages a root, the next root equals a fresh one', async (context) => {
  needs(context, 'linux', 'getfattr', 'setfacl');
  const [source, outside] = [makeSource(), writeTree(scratchDirectory(), { x: 'not to be touched' })];
  const roots = openRoots(source);
  const withoutSpares = { ...roots.context, life: 'other', paths: { ...roots.paths, spares: scratchDirectory() } };
  withoutSpares.limits = { ...withoutSpares.limits, spares: 0 };
  const random = seeded(13);
  const kinds = damages(random, outside).length;
  await roots.make();
  for (let round = 0; round < 2 * kinds; round++) {
    const script = [round % kinds, random.below(kinds)].map((kind) => damages(random, outside)[kind]).join('\n');
    spawnSync('sh', ['-c', script], { cwd: roots.root });
    const before = describeTree(outside);
    roots.retire();
    expect(listSpares(roots.paths), script).toHaveLength(1);
    const edit = random.pick(edits(random));
    spawnSync('sh', ['-c', edit], { cwd: source });
    const fresh = { digest: await roots.make(withoutSpares), ...survey(roots.root) };
    roots.retire(withoutSpares);
    expect({ digest: await roots.make(), ...survey(roots.root) }, `${script}\n${edit}`).toEqual(fresh);
    expect(settleRoot(roots.context, { root: roots.root })).toBe(fresh.digest);
    expect([listSpares(roots.paths), readdirSync(roots.paths.scratch), describeTree(outside)]).toEqual([
      [],
      [],
      before,
    ]);
  }
});

test('untouched files are reused run after run, and a spare holds nothing that a step wrote', async () => {
  const roots = openRoots(makeSource());
  await roots.make();
  const untouched = ['x', 'a/x', 'a/b/c/x', 'sealed/x'];
  const inodes = () => untouched.map((path) => inodeOf(join(roots.root, path)));
  const first = inodes();
  for (let round = 0; round < 4; round++) {
    writeTree(roots.root, { 'a/y': 'secret', 'a/b/new': 'secret', top: 'secret' });
    roots.retire();
    expect(spawnSync('grep', ['-r', 'secret', roots.paths.spares]).status).toBe(1);
    await roots.make();
    expect(inodes()).toEqual(first);
  }
});

test('a spare that is changed where it lies, or that another process made, is not trusted', async () => {
  const roots = openRoots(makeSource());
  await roots.make();
  roots.retire();
  writeFileSync(join(listSpares(roots.paths)[0].path, 'a/x'), 'bad');
  await roots.make();
  expect(readFileSync(join(roots.root, 'a/x'), 'utf8')).toBe('a/x');

  const before = inodeOf(join(roots.root, 'a/y'));
  roots.retire();
  await roots.make({ ...roots.context, life: 'after a power cut' });
  expect(inodeOf(join(roots.root, 'a/y'))).not.toBe(before);
  expect(listSpares(roots.paths)).toEqual([]);
});

test.for(['cd a/b', 'exec 3>> a/b/x'])('a root is not kept while a process is left in it after `%s`', async (hold) => {
  const roots = openRoots(makeSource());
  await roots.make();
  const straggler = spawn('sh', ['-c', `${hold.replace('a/b', `${roots.root}/a/b`)}; echo; exec cat`]);
  await once(straggler.stdout, 'data');
  roots.retire();
  straggler.stdin.end();
  expect([listSpares(roots.paths), readdirSync(roots.paths.roots)]).toEqual([[], []]);
});

test('each source keeps no more spares than the setting allows', async () => {
  const { paths, context, capture } = openStore();
  const origins = [await capture(makeSource()), await capture(makeSource())];
  const roots = [0, 0, 0, 1].map((which, index) => {
    const root = join(paths.roots, `root-${index}`);
    provision(context, { origin: origins[which], root });
    return root;
  });
  retireRoots(context, { roots });
  expect(listSpares(paths)).toHaveLength(3);
  expect(new Set(listSpares(paths).map(({ sourceKey }) => sourceKey)).size).toBe(2);
  expect([
    readdirSync(paths.roots),
    readdirSync(paths.cache).filter((name) => name.endsWith('inventory')).length,
  ]).toEqual([[], 3]);
});
