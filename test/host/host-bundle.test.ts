import { execFileSync } from 'node:child_process';
import { chmodSync, existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { listBuild } from '../../dist/host/build-files.js';
import { presentTarget } from '../../dist/host/targets.js';
import { scratchDirectory, writeTree } from '../support/files.ts';
import { createHost, startHost } from '../support/host.ts';
import { needs } from '../support/needs.ts';
import { expectPageWorks } from '../support/web.ts';

/** The header and load commands of a Mach-O file for Apple silicon. */
function machO(...libraries) {
  const words = (...values) => Buffer.from(new Uint32Array(values).buffer);
  const commands = libraries.map((name) => [words(0xc, 152, 24, 0, 0, 0), Buffer.from(name.padEnd(128, '\0'))]);
  const header = words(0xfeedfacf, 0x0100000c, 0, 2, libraries.length, 152 * libraries.length, 0, 0);
  return Buffer.concat([header, ...commands.flat()]);
}

test('a bundle for another platform is built here, and refused here, even under another label', async () => {
  const host = createHost();
  const binary = host.file(machO('/usr/lib/libSystem.B.dylib'), '');
  const flags = ['--target', 'darwin-arm64', '--runtime', binary, '--sqlite-addon', binary];
  const { bundle } = await host.ok('host', 'bundle', '--out', host.path('bundle', '.tgz'), ...flags);
  expect(bundle).toMatchObject({ target: 'darwin-arm64', proven: false });

  const listed = execFileSync('tar', ['-xzvf', bundle.path], { cwd: host.directory, encoding: 'utf8' });
  expect(listed.match(/better-sqlite3\/(build|deps|src)\/.*[^/]$/gm)).toEqual([
    'better-sqlite3/build/Release/better_sqlite3.node',
  ]);
  expect(listed).not.toMatch(/node_modules\/(vitest|typescript|prebuild-install)\//);

  const top = join(host.directory, 'sal-host');
  const temporary = writeTree(host.path('tmp'), {});
  const refusal = async () => {
    const how = { env: { ...host.env, TMPDIR: temporary }, extendEnv: false, reject: false };
    const { exitCode, stderr } = await execa('sh', [join(top, 'host/bootstrap.sh'), '--no-start'], how);
    expect([exitCode, readdirSync(temporary), readdirSync(host.env.HOME)]).toEqual([2, [], []]);
    return stderr;
  };
  expect(await refusal()).toMatch(/is for darwin-arm64, and this host is|does not run here/);
  chmodSync(join(top, 'BUNDLE'), 0o644);
  writeFileSync(
    join(top, 'BUNDLE'),
    readFileSync(join(top, 'BUNDLE'), 'utf8').replace('darwin-arm64', presentTarget()),
  );
  expect(await refusal()).toContain('does not run here');
});

test('an unpacked bundle serves the page from its own files', async (context) => {
  needs(context, 'a self-contained Node');
  const host = await startHost();
  const { bundle } = await host.ok('host', 'bundle', '--out', host.path('bundle', '.tar'));
  execFileSync('tar', ['-xf', bundle.path], { cwd: host.directory });
  const sal = ['runtime/node', 'dist/cli/sal.cjs'].map((path) => join(host.directory, 'sal-host', path));
  await expectPageWorks(context, host, sal);
});

test("a runtime that can't be pinned is refused, with the reason", async (context) => {
  needs(context, 'linux', 'cc');
  const host = createHost();
  const cwd = writeTree(host.path('conda'), { 'node.c': 'int main(void) { return 0; }' });
  execFileSync('sh', ['-c', 'cc -shared -o libuv.so node.c && cc -o node node.c -Wl,--no-as-needed -L. -luv'], { cwd });
  const homebrew = host.file(machO('/opt/homebrew/opt/icu4c/lib/libicuuc.dylib', '/usr/lib/libc++.1.dylib'), '');
  const out = host.path('bundle', '.tgz');

  for (const [flags, words] of [
    [['--runtime', join(cwd, 'node')], /because it loads libuv\.so\..*nodejs\.org/],
    [['--runtime', homebrew, '--target', 'darwin-arm64'], /loads \/opt\/homebrew\/\S+libicuuc\.dylib\. /],
    [['--runtime', host.file('#!/bin/sh\n', '')], /shim/],
    [['--runtime', host.file(machO('/usr/lib/libc++.1.dylib').subarray(0, 20), '')], /not a 64-bit/],
    [['--target', `linux-${process.arch}-musl`], /is for linux-\w+-glibc, not linux-\w+-musl/],
    [['--target', 'windows-x64'], /not a target/],
  ]) {
    const { exitCode, error } = await host.json('host', 'bundle', '--out', out, ...flags);
    expect([exitCode, `${error.message} ${error.hint}`]).toEqual([2, expect.stringMatching(words)]);
  }
  expect(existsSync(out)).toBe(false);
});

test('hoisted and conflicting dependencies each get a place where Node finds them', () => {
  const manifest = (version, dependencies = {}) => JSON.stringify({ version, dependencies });
  const top = writeTree(scratchDirectory(), {
    'node_modules/sal-host/package.json': manifest('1', { '@scope/a': '*', b: '*' }),
    'node_modules/@scope/a/package.json': manifest('1', { b: '*' }),
    'node_modules/@scope/a/node_modules/b/package.json': manifest('2', { '@scope/a': '*', c: '*' }),
    'node_modules/b/package.json': manifest('1'),
    'node_modules/c/package.json': manifest('1'),
    'node_modules/unused/package.json': manifest('1'),
  });

  const files = listBuild(join(top, 'node_modules/sal-host'));

  const inPlace = ['@scope/a', 'b', '@scope/a/node_modules/b', 'c'].map((name) => `node_modules/${name}/package.json`);
  expect([...files].slice(1)).toEqual(inPlace.map((path) => [path, join(top, path)]));
});
