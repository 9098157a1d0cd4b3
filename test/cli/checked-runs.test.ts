import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { commandText } from '../../dist/base/shell-words.js';
import { commitAll, projectRoot } from '../support/files.ts';
import { createHost, salPath } from '../support/host.ts';

test('the guide to checked runs, typed as it is printed, applies only the change that passed', async () => {
  const host = createHost();
  const scripts = { format: 'echo "exports.one = 1;" > src/index.js', test: 'node test/one.js' };
  const cwd = commitAll(
    host.workspace({
      '.npmrc': 'update-notifier=false\noffline=true\n',
      'package.json': JSON.stringify({ scripts }),
      'src/index.js': 'exports.one=1\n',
      'test/one.js': "require('node:assert').equal(require('../src').one, 1);\n",
    }),
  );
  const guide = readFileSync(join(projectRoot, 'docs/guides/checked-runs.md'), 'utf8');
  const sal = `sal() { ${commandText([process.execPath, salPath])} "$@"; }`;
  let last = '';
  for (const line of guide.match(/^sal .*/gm)) {
    const typed = await execa('sh', ['-c', `${sal}\n${line}`], { cwd, env: host.env, extendEnv: false, reject: false });
    expect(typed.exitCode, `${line}\n${typed.stderr}`).toBe(line.endsWith('# exits 1') ? 1 : 0);
    last = typed.stdout;
    if (line.endsWith('# exits 1')) {
      const [, root] = /^Root +(.*)/m.exec((await host.sal('status', 'last', { cwd })).stdout);
      expect(readFileSync(join(root, 'src/index.js'), 'utf8')).toContain('throw 1');
    }
  }
  expect(readFileSync(join(cwd, 'src/index.js'), 'utf8')).toBe('exports.one = 1;\n');
  expect(last).toMatch(/Name +nightly\nState +succeeded/);
  expect(last, 'a root that has been removed').not.toMatch(/^Root /m);
});
