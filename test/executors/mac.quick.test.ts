import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { realPath } from '../../dist/base/state-paths.js';
import { parseTags } from '../../dist/executors/process-tags.js';
import { inSeatbelt } from '../../dist/executors/seatbelt.js';
import { withoutHome } from '../../dist/host/selftest/selftest.js';
import { exitsUnheard } from '../../dist/supervisor/notify-systemd.js';
import { projectRoot, scratchDirectory, writeTree } from '../support/files.ts';

test('one module alone asks which platform this is', () => {
  const asks = (path) => /process\.platform/.test(readFileSync(join(projectRoot, 'src', path), 'utf8'));
  const sources = readdirSync(join(projectRoot, 'src'), { recursive: true }).filter((path) => /\.tsx?$/.test(path));
  expect(sources.filter(asks)).toEqual(['base/platform.ts']);
});

test("tags are read from lsof's fields, with or without the descriptor's", () => {
  const output = 'p7\nf19\nn/private/tmp/sal-501/SAL_ATTEMPT_ID=a,SAL_COMMAND_ID=b\np8\np9\nn/dev/null\n';
  expect([...parseTags(output)]).toEqual([
    [7, ['SAL_ATTEMPT_ID=a', 'SAL_COMMAND_ID=b']],
    [9, ['null']],
  ]);
});

test('a seatbelt profile holds no path or secret, and its deeper rules come later', () => {
  const top = writeTree(join(realPath(scratchDirectory()), '") (allow default) ("'), { 'a/state/root/file': '' });
  const [state, root] = [`${top}/a/state`, `${top}/a/state/root`];
  const launch = { argv: ['true'], cwd: root, env: { KEY: 'hunter2', DYLD_INSERT_LIBRARIES: 'x' } };

  const { argv, env } = inSeatbelt(launch, { writable: [top] }, { root, hidden: [state] });

  const profile = argv[2];
  const values = Object.fromEntries(argv.filter((word) => /^P\d+=/.test(word)).map((word) => word.split('=')));
  const pathsIn = (text) => Array.from(text.matchAll(/"(P\d+)"/g), ([, name]) => values[name]);
  const writing = Array.from(profile.matchAll(/^\((\w+) file-write\* .*/gm), ([line, verdict]) => [
    verdict,
    ...pathsIn(line),
  ]);
  expect(writing.filter(([, path]) => path.startsWith(top))).toEqual([
    ['allow', top],
    ['deny', state],
    ['allow', root],
  ]);
  expect(pathsIn(/^\(deny file-write-unlink.*/m.exec(profile)[0])).toContain(`${top}/a`);
  expect(profile).not.toMatch(/allow default|remote ip/);
  expect(argv.join(' ')).not.toContain('hunter2');
  expect(Object.keys(env)).toEqual(['KEY', 'TMPDIR', 'CLAUDE_CODE_TMPDIR', 'TMPPREFIX']);
});

test.for([
  ['systemd 239 (239-82.el8)\n+PAM', true],
  ['systemd 245\n+PAM', true],
  ['systemd 246 (246.6-1)\n+PAM', false],
  ['', false],
])('systemd-notify of %j may exit unheard: %s', ([version, expected]) => {
  expect(exitsUnheard(version)).toBe(expected);
});

test("the selftest's report hides the home, and leaves paths that only resemble it", () => {
  const text = 'In /root: "/root/a", /tmp/state/roots/b, /srv/root/c and /root.';
  expect(withoutHome(text, '/root')).toBe('In ~: "~/a", /tmp/state/roots/b, /srv/root/c and ~.');
});
