import { execFileSync, spawnSync } from 'node:child_process';
import { chmodSync, cpSync, mkdirSync, readFileSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { sha256 } from '../../dist/base/digest.js';
import { layOutBundle } from '../../dist/host/bundle.js';
import { presentTarget } from '../../dist/host/targets.js';
import { describeTree, projectRoot, scratchDirectory, writeTree } from '../support/files.ts';

const program = { 'package.json': '{}\n', 'dist/cli/sal.cjs': 'sal\n', 'node_modules/@a/b c.js': 'b\n' };
const members = [...Object.keys(program), 'runtime/node', 'SHA256SUMS', 'BUNDLE'];

/** A bundle of a few small files and the real script. Its runtime prints its arguments, so a start can be seen. */
function smallBundle(target = presentTarget()) {
  const top = scratchDirectory();
  const source = writeTree(join(top, 'source'), { ...program, node: '#!/bin/sh\nprintf "<%s>" "$@"\n' });
  const build = new Map(Object.keys(program).map((path) => [path, join(source, path)]));
  build.set('host/bootstrap.sh', join(projectRoot, 'host/bootstrap.sh'));
  const [sound, bundle] = [join(top, 'sound'), join(top, `it's a $bundle`)];
  layOutBundle(sound, build, join(source, 'node'), target);
  const env = { PATH: `${top}/tools:/usr/bin:/bin:/sbin`, HOME: top, TMPDIR: writeTree(join(top, 'tmp'), {}) };
  return {
    top,
    bundle,
    unpack() {
      rmSync(bundle, { recursive: true, force: true });
      cpSync(sound, bundle, { recursive: true });
    },
    /** Whatever the outcome, the script itself must leave every file as it was. */
    bootstrap(...flags) {
      const before = describeTree(top);
      const result = spawnSync('sh', [join(bundle, 'host/bootstrap.sh'), ...flags], {
        cwd: top,
        env,
        encoding: 'utf8',
      });
      expect(describeTree(top)).toEqual(before);
      return result;
    },
  };
}

function rewrite(path, change) {
  chmodSync(path, 0o644);
  writeFileSync(path, change(readFileSync(path)));
}

/** Changes the list of files, and the checksum of that list with it. */
function relist(bundle, change) {
  rewrite(join(bundle, 'SHA256SUMS'), (bytes) => change(String(bytes)));
  const sum = sha256(readFileSync(join(bundle, 'SHA256SUMS')));
  rewrite(join(bundle, 'BUNDLE'), (bytes) => String(bytes).replace(/checksums=.*/, `checksums=${sum}`));
}

const spoilers = {
  flip: ({ file, number }) =>
    rewrite(file, (bytes) =>
      bytes.map((byte, at) => (at === number % bytes.length ? byte ^ (1 << (number % 8)) : byte)),
    ),
  cut: ({ file, number }) => rewrite(file, (bytes) => bytes.subarray(0, number % (bytes.length - 1))),
  crlf: ({ file }) => rewrite(file, (bytes) => String(bytes).replaceAll('\n', '\r\n')),
  remove: ({ file }) => rmSync(file),
  replace({ file, number }) {
    rmSync(file);
    [mkdirSync, (path) => execFileSync('mkfifo', [path]), (path) => symlinkSync('absent', path)][number % 3](file);
  },
  stray({ top, bundle, number }) {
    const outside = join(top, 'source/package.json');
    const path = ['../source/package.json', 'dist/../../source/package.json', outside, '-Csource'][number % 4];
    writeTree(bundle, { '-Csource': '{}\n' });
    relist(bundle, (text) => `${text}${sha256('{}\n')}  ${path}\n`);
  },
  unlist: ({ bundle, number }) =>
    relist(bundle, (text) => text.replace([/.*runtime\/node\n/, /.*sal\.cjs\n/, /.*/s][number % 3], '')),
};

test.for(Object.keys(spoilers))('a bundle spoilt by %s is refused before any of it runs', (name) => {
  const { top, bundle, unpack, bootstrap } = smallBundle();

  const property = fc.property(fc.constantFrom(...members), fc.noBias(fc.nat()), (member, number) => {
    unpack();
    spoilers[name]({ top, bundle, file: join(bundle, member), number });
    const stderr = expect.stringMatching(/^Error: \P{Cc}*bundle\P{Cc}*\nNothing was installed\.\n$/u);
    expect(bootstrap()).toMatchObject({ status: 2, stdout: '', stderr });
  });

  fc.assert(property, { seed: 20_300_105, numRuns: 12, endOnFailure: true });
});

test('a sound bundle gets its flags as they were given, and a link in it is only read', () => {
  const { top, bundle, unpack, bootstrap } = smallBundle();
  unpack();
  renameSync(join(bundle, 'runtime/node'), join(top, 'linked'));
  chmodSync(join(top, 'linked'), 0o444);
  symlinkSync(join(top, 'linked'), join(bundle, 'runtime/node'));

  const { status, stdout } = bootstrap('--prefix', `a b $c '*'`, '--no-start');

  expect([status, stdout]).toEqual([0, expect.stringContaining(`<host><install><--prefix><a b $c '*'><--no-start>`)]);
});

test.for([
  ['darwin-arm64', 'Darwin', 'arm64'],
  ['darwin-x64', 'Darwin', 'x86_64'],
  ['linux-arm64-musl', 'Linux', 'aarch64'],
])(
  'a bundle for %s is refused here, and accepted where `uname` and `ldd` say so',
  ([target, system, machine], context) => {
    context.skip(target === presentTarget());
    const { top, unpack, bootstrap } = smallBundle(target);
    unpack();
    expect(bootstrap().stderr).toContain(`is for ${target}, and this host is ${presentTarget()}`);

    const tools = { uname: `[ "$1" = -s ] && echo ${system} || echo ${machine}`, ldd: 'echo musl libc >&2; exit 1' };
    for (const [name, script] of Object.entries(tools)) {
      chmodSync(join(writeTree(join(top, 'tools'), { [name]: `#!/bin/sh\n${script}\n` }), name), 0o755);
    }

    expect(bootstrap()).toMatchObject({ status: 0, stdout: expect.stringContaining('<host><install>') });
  },
);
