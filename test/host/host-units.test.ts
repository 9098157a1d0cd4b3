import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createHost } from '../support/host.ts';
import { needs } from '../support/needs.ts';

const awkward = `a b %s $\{X} & 'c' "d" <e> {{name}}`;

function parsePlist(text) {
  const script = 'import json, plistlib, sys; print(json.dumps(plistlib.loads(sys.stdin.buffer.read())))';
  return JSON.parse(execFileSync('python3', ['-c', script], { input: text, encoding: 'utf8' }));
}

test.for([
  ['agent', [], {}],
  ['daemon', ['--system', '--user', '_sal'], { UserName: '_sal' }],
])('the launchd %s is a strict plist with exactly the intended keys', async ([, flags, more], context) => {
  needs(context, 'python3');
  const host = createHost();
  const prefix = join(host.directory, awkward);

  const { stdout } = await host.sal('host', 'unit', '--platform', 'launchd', '--prefix', prefix, ...flags);

  expect(parsePlist(stdout)).toEqual({
    Label: 'local.sal',
    ProgramArguments: [`${prefix}/bin/sal`, 'host', 'run', '--manifest', `${prefix}/manifest.json`],
    EnvironmentVariables: { SAL_SERVICE: 'launchd', SAL_STOP_SECONDS: '60' },
    WorkingDirectory: '/',
    ProcessType: 'Interactive',
    RunAtLoad: true,
    KeepAlive: { SuccessfulExit: false },
    ThrottleInterval: 10,
    ExitTimeOut: 60,
    ...more,
  });
});

test('a systemd unit keeps paths as text', async () => {
  const flags = ['--platform', 'systemd', '--system', '--user', 'sal', '--prefix', `/${awkward}`];
  const { unit } = await createHost().ok('host', 'unit', ...flags, '--state', '/%s $X \\');

  expect(unit.path).toBe('/etc/systemd/system/sal.service');
  expect(unit.text).toContain(`ExecStart=/bin/sh "/a b %%s $$\{X} & 'c' \\"d\\" <e> {{name}}/bin/sal" host run`);
  expect(unit.text).toContain('ReadWritePaths="/%%s $X \\\\"\n');
});

test('what a unit could not hold as text is refused', async () => {
  const host = createHost();
  const mistakes = [
    ['--prefix', '/a\nUser=root'],
    ['--prefix', '/a\\b'],
    ['--name', '../other'],
    ['--system', '--user', 'a b'],
    ['--system'],
  ];
  for (const flags of mistakes) {
    expect(await host.json('host', 'unit', ...flags)).toMatchObject({ exitCode: 2, error: { code: 'invalid_input' } });
  }
});
