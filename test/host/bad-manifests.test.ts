import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { buildDigest, runtimeDigest } from '../../dist/host/checksums.js';
import { layOut } from '../../dist/host/lay-out.js';
import { readManifest } from '../../dist/host/manifest.js';
import { releaseDifferences } from '../../dist/host/pins.js';
import { findInstallation } from '../../dist/host/placement.js';
import { describeTree, writeTree } from '../support/files.ts';
import { createHost } from '../support/host.ts';

const seed = 20_300_104;
const pinnedFields = ['runtime.path', 'runtime.digest', 'build.path', 'build.digest'];
const otherFields = ['version', 'runtime', 'runtime.version', 'runtime.timezone_database', 'build', 'schema', 'state'];

/** Right for no field. */
const junk = fc.oneof(
  fc.constantFrom(undefined, '', -1, 1.5, 1e300, true, '/a\0b', '/a\nb', '\x1b[2J'),
  fc.array(fc.jsonValue({ maxDepth: 1 })),
  fc.dictionary(fc.string(), fc.constant(null)),
);

function withField(record, name, value) {
  const [key, ...rest] = name.split('.');
  return { ...record, [key]: rest.length > 0 ? withField(record[key], rest.join('.'), value) : value };
}

/** A release of two small files, whose manifest is true. */
function smallRelease(host) {
  const path = host.path('release');
  const checksums = layOut(path, new Map([['package.json', host.file({})]]), host.file('a runtime'));
  checksums.delete('runtime/node');
  const node = join(path, 'runtime/node');
  const runtime = { path: node, version: 'v1', digest: runtimeDigest(node), timezone_database: '2020a' };
  const build = { path, version: '1.0.0', digest: buildDigest(checksums) };
  const manifest = { version: 1, runtime, build, schema: 1, state: host.state };
  const file = join(writeTree(path, { 'manifest.json': JSON.stringify(manifest) }), 'manifest.json');
  expect(releaseDifferences(path)).toEqual([]);
  return { path, manifest, file };
}

function makePipe(host) {
  const pipe = host.path('pipe');
  execFileSync('mkfifo', [pipe]);
  return pipe;
}

const refusalOf = (words) => expect.objectContaining({ exitCode: 2, message: expect.stringContaining(words) });

test('a malformed manifest is refused, with the file or the field named', () => {
  const { manifest, file } = smallRelease(createHost());
  const text = JSON.stringify(manifest);
  const badField = fc
    .tuple(fc.constantFrom(...pinnedFields, ...otherFields), junk)
    .map(([name, value]) => [JSON.stringify(withField(manifest, name, value)), `its ${name}`]);
  const relativePath = fc
    .constantFrom('runtime.path', 'build.path', 'state')
    .map((name) => [JSON.stringify(withField(manifest, name, '../elsewhere')), `${name} must be an absolute path`]);
  const cut = fc.nat(text.length - 1).map((length) => text.slice(0, length));
  const otherContent = fc.oneof(cut, fc.json(), fc.uint8Array()).map((content) => [content, file]);

  const property = fc.property(fc.oneof(badField, relativePath, otherContent), ([content, words]) => {
    writeFileSync(file, content);
    expect(() => readManifest(file)).toThrow(refusalOf(words));
  });

  fc.assert(property, { seed, numRuns: 400 });
});

test('a manifest that pins other files, or ones that never end, has its difference named', () => {
  const host = createHost();
  const { path, manifest, file } = smallRelease(host);
  const places = [makePipe(host), host.workspace(), host.file('other'), host.path('absent'), `/${'long'.repeat(2000)}`];

  const property = fc.property(fc.constantFrom(...pinnedFields), fc.constantFrom(...places), (name, value) => {
    writeFileSync(file, JSON.stringify(withField(manifest, name, value)));
    expect(releaseDifferences(path)[0]).toMatch(`the ${name.split('.')[0]} `);
  });

  fc.assert(property, { seed, numRuns: 80 });
});

test('`host run` starts nothing on a bad manifest, and writes only its refusal', async () => {
  const host = createHost();
  const { manifest } = smallRelease(host);
  const cases = [
    ['{', 2],
    [Buffer.from(`\ufeff${JSON.stringify(manifest)}`, 'utf16le'), 2],
    [' '.repeat(20 * 1024 * 1024), 2],
    [{ ...manifest, state: 'elsewhere' }, 2],
    [{ ...withField(manifest, 'runtime.path', makePipe(host)), state: host.path('absent') }, 78],
  ].map(([content, exitCode]) => [host.file(content), exitCode]);
  const before = describeTree(host.directory);

  for (const [file, exitCode] of cases) {
    const error = { message: expect.stringContaining(file) };
    expect(await host.json('host', 'run', '--manifest', file)).toMatchObject({ exitCode, error });
  }

  const { 'state/host.log': log, 'state/supervisor.json': status, ...rest } = describeTree(host.directory);
  expect(rest).toEqual(before);
  expect(JSON.parse(readFileSync(join(host.state, 'supervisor.json'), 'utf8')).state).toBe('refused');
});

test('an installation record that was edited or copied leads no command elsewhere', async () => {
  const host = createHost();
  const [prefix, copy] = [host.path('prefix'), host.path('copy')];
  const account = { name: 'sal', uid: 900, gid: 900 };
  const unit = join(host.directory, 'sal.service');
  const record = { version: 1, prefix, state: host.state, platform: 'systemd', name: 'sal', unit, account };
  const save = (value) => writeTree(prefix, { 'installation.json': JSON.stringify(value) });
  const names = [...Object.keys(record), 'account.name', 'account.uid'];
  const edit = fc.oneof(fc.tuple(fc.constantFrom(...names), junk), fc.constant(['unit', host.file('mine')]));

  const property = fc.property(edit, ([name, value]) => {
    save(withField(record, name, value));
    expect(() => findInstallation({ prefix })).toThrow(refusalOf(`its ${name}`));
  });
  fc.assert(property, { seed, numRuns: 200 });

  save({ ...record, platform: 'launchd', unit: join(host.directory, 'local.sal.plist'), account: null });
  expect(findInstallation({ prefix }).prefix).toBe(prefix);
  cpSync(prefix, copy, { recursive: true });
  expect(await host.json('host', 'uninstall', '--prefix', copy)).toMatchObject({ exitCode: 2 });
  expect(existsSync(join(prefix, 'installation.json'))).toBe(true);
});
