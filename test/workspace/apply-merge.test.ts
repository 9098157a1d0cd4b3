import * as fs from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { salInTerminal } from '../rigs/terminal.ts';
import { describeTree, writeTree } from '../support/files.ts';
import { startHost } from '../support/host.ts';
import { needs } from '../support/needs.ts';
import { oneStep } from '../support/plans.ts';

const lines = (first, last, ending = '\n') => [first, 2, 3, 4, 5, last, ''].join(ending);

/** The source of a run that wrote these files, after a person has written theirs. */
async function diverge(host, captured, ofRun, ofPerson, more = 'true') {
  const source = host.workspace(captured);
  const { occurrence } = await host.run(oneStep(`cp -R '${host.workspace(ofRun)}'/. . && ${more}`), source);
  writeTree(source, ofPerson);
  return { source, id: occurrence.id, read: (path) => fs.readFileSync(join(source, path), 'latin1') };
}

test('--merge keeps the changes of both sides, byte for byte, and can be repeated', async () => {
  const host = await startHost();
  const latin1 = (text) => Buffer.from(text, 'latin1');
  const { source, id, read } = await diverge(
    host,
    { text: lines(1, 6), '-dos': latin1(lines('é', 6, '\r\n')), image: '\0old', plain: 'old' },
    { text: lines('run', 6), '-dos': latin1(lines('è', 6, '\r\n')), plain: 'new' },
    { text: lines(1, 'me'), '-dos': latin1(lines('é', 'ü', '\r\n')), image: '\0mine' },
    'chmod 755 image',
  );
  fs.chmodSync(join(source, 'image'), 0o664);
  fs.chmodSync(join(source, 'text'), 0o600);
  expect((await host.json('apply', id)).error.hint).toContain('--merge');

  expect(await host.ok('apply', id, '--merge')).toMatchObject({
    applied: 4,
    merged: ['-dos', 'image', 'text'],
    conflicts: [],
  });
  expect(['text', '-dos', 'image', 'plain'].map(read)).toEqual([
    lines('run', 'me'),
    lines('è', 'ü', '\r\n'),
    '\0mine',
    'new',
  ]);
  expect(['text', 'image'].map((path) => fs.statSync(join(source, path)).mode & 0o777)).toEqual([0o600, 0o775]);
  expect(await host.ok('apply', id, '--merge')).toMatchObject({ applied: 0 });
  expect(fs.readdirSync(source)).toHaveLength(4);
});

test('a merge among identical lines is made once, however often it is repeated', async () => {
  const host = await startHost();
  const text = (letters) => ({ text: `${[...letters].join('\n')}\n` });
  const { id, read } = await diverge(host, text('xxxxyy'), text('xxxyy'), text('yxxxxyy'));
  for (const applied of [1, 0]) {
    expect(await host.ok('apply', id, '--merge')).toMatchObject({ applied });
    expect(read('text')).toBe(text('yxxxyy').text);
  }
});

test('a conflict writes nothing, unless markers are asked for and can show it', async () => {
  const host = await startHost();
  const { source, id, read } = await diverge(
    host,
    { text: lines(1, 6), plain: 'old', image: '\0old', doomed: 'old' },
    { text: lines('run', 6), plain: 'new', image: '\0run', added: 'run\n' },
    { text: lines('me', 6), image: '\0mine', added: 'me\n', doomed: 'mine' },
    'rm doomed',
  );
  const refused = async (flag) => {
    const before = describeTree(source);
    const { exitCode, error } = await host.json('apply', id, flag);
    expect([exitCode, describeTree(source)]).toEqual([3, before]);
    return error.details.paths;
  };
  expect(await refused('--markers')).toEqual(['doomed', 'image']);
  writeTree(source, { image: '\0old', doomed: 'old' });
  expect(await refused('--merge')).toEqual(['added', 'text']);

  for (const applied of [5, 0]) {
    expect(await host.json('apply', id, '--markers')).toMatchObject({
      exitCode: 1,
      applied,
      conflicts: ['added', 'text'],
    });
    expect([read('text'), read('plain')]).toEqual([lines(`<<<<<<< source\nme\n=======\nrun\n>>>>>>> ${id}`, 6), 'new']);
  }
});

test('a git that fails is not taken for one that found conflicts', async () => {
  const host = await startHost();
  const bin = writeTree(host.path('bin'), { git: '#!/bin/sh\necho no developer tools >&2; exit 1\n' });
  fs.chmodSync(join(bin, 'git'), 0o755);
  const cwd = host.workspace({ text: 'old\n' });
  const env = { PATH: `${bin}:${process.env.PATH}` };
  const { occurrence } = await host.ok('run', '--', 'sh', '-c', 'echo run | tee text added', { cwd, env });
  const before = describeTree(writeTree(cwd, { text: 'mine\n' }));
  expect((await host.json('apply', occurrence.id, '--markers')).error.message).toContain('no developer tools');
  expect(describeTree(cwd)).toEqual(before);
});

test('a diff on a terminal is in colour, and what the files hold stays text', async (context) => {
  needs(context, 'tmux');
  const host = await startHost();
  const { id } = await diverge(host, { text: '-- old\n' }, { text: '\x1b[2Jnew\n', image: '\0' }, {});
  const terminal = await salInTerminal(host, ['diff', id]);
  expect(await terminal.see('exit 0')).toMatch(/Binary file\ndiff --git/);
  const screen = await terminal.tmux('capture-pane', '-p', '-e');
  expect(screen).toContain('\x1b[31m--- old');
  expect(screen).toContain('\x1b[32m+\\x1b[2Jnew');
});
