import { chmodSync, copyFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { bootSystemd } from '../rigs/systemd.ts';
import { projectRoot, scratchDirectory, writeTree } from '../support/files.ts';
import { needs } from '../support/needs.ts';

/** The worst that the program of systemd 239 or 245 can do: every message is lost. The manager is this host's own. */
const oldNotify = '#!/bin/sh\n[ "$1" != --version ] || echo "systemd 239"\n';

const service = `import { showStatus, startHeartbeat } from './supervisor/notify-systemd.js';
startHeartbeat(() => true);
await showStatus('ready: é\\rSTOPPING=1 \\\\', 'READY=1');
setInterval(() => {}, 1000);`;

test('readiness and the watchdog reach systemd where systemd-notify would be missed', async (context) => {
  needs(context, 'logger', 'a self-contained Node');
  const { root, tester, reach } = await bootSystemd(context, scratchDirectory());
  const top = writeTree(reach('/opt/old'), { 'package.json': '{"type":"module"}', 'main.js': service });
  for (const file of ['supervisor/notify-systemd.js', 'base/printable.js']) {
    writeTree(top, { [file]: '' });
    copyFileSync(join(projectRoot, 'dist', file), join(top, file));
  }
  copyFileSync(process.execPath, join(top, 'node'));
  chmodSync(join(top, 'node'), 0o755);
  writeFileSync(join(top, 'notify'), oldNotify, { mode: 0o755 });
  await root.ok('mount', '--bind', '/opt/old/notify', '/usr/bin/systemd-notify');
  const show = (name) => tester.ok('systemctl', '--user', 'show', '--value', `--property=${name}`, 'old');
  const unit = '[Service]\nType=notify\nNotifyAccess=all\nWatchdogSec=6\nExecStart=/opt/old/node /opt/old/main.js\n';
  writeTree(reach('/etc/systemd/user'), { 'old.service': unit });
  await tester.ok('systemctl', '--user', 'daemon-reload');

  await tester.ok('systemctl', '--user', 'start', 'old');

  expect(await show('StatusText')).toMatch(/^ready: é\\?rSTOPPING=1 ?$/);
  const main = await show('MainPID');
  const children = await tester.ok('cat', `/proc/${main}/task/${main}/children`);
  await tester.ok('sh', '-c', `kill ${children}`);
  const fedAt = await show('WatchdogTimestampMonotonic');
  await expect.poll(() => show('WatchdogTimestampMonotonic'), { timeout: 20_000 }).not.toBe(fedAt);
  expect(await show('ActiveState')).toBe('active');
});
