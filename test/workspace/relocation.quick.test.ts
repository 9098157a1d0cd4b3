import { expect, test } from 'vitest';
import { pathTargets, searchPath } from '../../dist/executors/search-path.js';
import { findByFingerprint, fingerprintOf } from '../../dist/storage/given-secrets.js';
import { GeneratedDirectories } from '../../dist/workspace/generated.js';
import { MentionFinder } from '../../dist/workspace/relocation/mentions.js';
import { PathText } from '../../dist/workspace/relocation/path-text.js';

const rewrite = (source, text, root = '/R') =>
  new PathText([source], () => new Set(['lib'])).replace(Buffer.from(text), Buffer.from(root)).toString();

test.for([
  ['/home/a/app', '#!/home/a/app/.venv/bin/python', '#!/R/.venv/bin/python'],
  [
    '/home/a/app',
    'cc -I/home/a/app/x -isystem/home/a/app -Wl,-rpath,/home/a/app',
    'cc -I/R/x -isystem/R -Wl,-rpath,/R',
  ],
  ['/home/a/app', 'A="/home/a/app":/home/a/app;file:///home/a/app\\n/home/a/app', 'A="/R":/R;file:///R\\n/R'],
  ['/home/a/my app', '/home/a/my\\ app/x /home/a/my$ app/x file:///home/a/my%20app', '/R/x /R/x file:///R'],
  ['/home/a/café', '"/home/a/caf\\u00e9/x" /home/a/café file:///home/a/caf%C3%A9', '"/R/x" /R file:///R'],
  ['/app', '/app\n"/app/lib/x" cd /app && y', '/R\n"/R/lib/x" cd /R && y'],
])('with the source %s, %j is pointed at the root', ([source, text, expected]) => {
  expect(rewrite(source, text)).toBe(expected);
});

test.for([
  ['/home/a/app', '/home/a/app2 /home/a/app.old /home/a/app-data/x /home/a/appé'],
  ['/home/a/app', '/mnt/home/a/app ../home/a/app CMakeFiles/x.dir/home/a/app/x.o /mnt/-x/home/a/app'],
  ['/app', `route('/app'); "/app/page"; require('./app/lib')`],
])('with the source %s, %j names something else', ([source, text]) => {
  expect(rewrite(source, text)).toBe(text);
});

test('a root inside the source is put in once', () => {
  expect(rewrite('/home/a', '/home/a/x', '/home/a/.state/root')).toBe('/home/a/.state/root/x');
});

test('a path is found wherever the pieces of a file are cut, and a late NUL makes the file binary', () => {
  const source = '/home/a/app';
  for (const [ending, kind] of [
    ['\n', 'text'],
    ['\0', 'opaque'],
  ]) {
    const bytes = Buffer.from(`x = ${source}/lib ${'.'.repeat(20)}${ending}`);
    for (let cut = 1; cut < bytes.length; cut++) {
      const finder = new MentionFinder(source, { entries: [] });
      finder.begin({ path: 'file', size: bytes.length });
      finder.inspect(bytes.subarray(0, cut));
      finder.inspect(bytes.subarray(cut));
      expect(finder.mentions[kind]).toEqual(['file']);
    }
  }
});

test("a build among a project's own files never hides them", () => {
  const paths = ['CMakeCache.txt', 'env/pyvenv.cfg', 'lib/CMakeCache.txt', 'lib/CMakeLists.txt', 'out/CMakeCache.txt'];
  const generated = new GeneratedDirectories(paths.map((path) => ({ path, type: 'file' })));
  const files = ['main.c', 'lib/a.c', 'lib/CMakeFiles/a.o', 'env/bin/pip', 'out/a', 'a/__pycache__/a.pyc'];
  expect(files.filter((path) => generated.covers(path))).toEqual(files.slice(2));
});

test("PATH entries inside the source mean the root's, by whatever link they were reached", () => {
  const copy = { source: '/src', root: '/R', state: '/src/.state' };
  const targets = { '/link/bin': '/src/bin', '/src/tools': '/opt/tools', '/gone': '/opt/node', '/': '/elsewhere' };
  expect(searchPath('/src/a/:/link/bin:/src/tools:/gone:/:/src2:/src/.state/bin:bin:', targets, copy)).toBe(
    '/R/a:/R/bin:/opt/tools:/opt/node:/:/src2:/src/.state/bin:bin:',
  );
  expect(searchPath('/src/a')).toBe('/src/a');
  expect(pathTargets('/no-such-link:/other', { '/no-such-link': '/opt' })).toEqual({ '/no-such-link': '/opt' });
});

test('a value is found by its fingerprint alone, at any place', () => {
  for (const value of ['hunter2!', 'aaaa', 'é\nß key']) {
    const print = fingerprintOf('KEY', Buffer.from(value));
    expect(JSON.stringify(print)).not.toContain(`"${value}`);
    for (const text of [value, `aa${value}`, `${value}b`, `${'\0'.repeat(9000)}${value}.`]) {
      expect(findByFingerprint(Buffer.from(text), print)?.toString()).toBe(value);
      expect(findByFingerprint(Buffer.from(text.replaceAll(value.at(-1), '?')), print)).toBeUndefined();
    }
  }
});
