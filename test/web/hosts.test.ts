import { chmodSync } from 'node:fs';
import { expect, test } from 'vitest';
import { sshdNeeds, startSshd } from '../rigs/sshd.ts';
import { createHost, startHost } from '../support/host.ts';
import { needs } from '../support/needs.ts';
import { openPage, serve } from '../support/web.ts';

test('two hosts over SSH are shown and acted on, and those that are down hold nothing up', async (context) => {
  needs(context, ...sshdNeeds);
  const [near, east, west, sshd] = [createHost(), ...(await Promise.all([startHost(), startHost(), startSshd()]))];
  const failure = (host, name) => host.run({ steps: [{ command: `echo on ${name}; false` }] }, undefined, { name });
  const [, { occurrence }] = await Promise.all([failure(east, 'sunrise'), failure(west, 'sunset')]);

  const mute = near.file('#!/bin/sh\nwhile [ -e "$0" ]; do sleep 1; done\n', '');
  chmodSync(mute, 0o755);
  const flags = [
    ...['east', 'west', 'bare', 'mute'].flatMap((name) => ['--host', name]),
    ...['--remote-bin', sshd.bin, '--remote-bin', 'bare=/no/sal', '--remote-bin', `mute=${mute}`],
    ...['--remote-state', `east=${east.state}`, '--remote-state', `west=${west.state}`],
  ];
  const tab = await openPage(context, await serve(near, flags, { env: sshd.env }));
  const { page } = tab;

  await tab.sees('sunrise: failed', tab.card('Needs you'));
  await tab.sees('sunset: failed', tab.card('Needs you'));
  await tab.sees('bare is down');
  await tab.sees('Connecting to mute');
  await tab.sees('sal daemon start');
  await tab.expectAccessible();

  await tab.follow('sunset: failed');
  await tab.follow('Log');
  await tab.sees('on sunset', tab.card('Log'));
  expect(page.url()).toBe(`${tab.origin}/runs/${occurrence.id}/log?host=west`);

  await tab.button('Cancel').click();
  sshd.isRefusing = true;
  sshd.cut();
  await tab.sees('west is down');
  await tab.button('Cancel', tab.dialog).click();
  await tab.dialog.getByRole('alert').waitFor();
  sshd.isRefusing = false;
  await page.getByText('west is down').waitFor({ state: 'detached' });
  await tab.button('Cancel', tab.dialog).click();
  await tab.sees('Cancelled.');
  expect((await west.wait(occurrence.id)).occurrence.state).toBe('cancelled');

  const project = east.workspace({ "it's/CLAUDE.md": '# Notes\n' });
  await tab.open(`/graph?${new URLSearchParams({ host: 'east', dir: `${project}/it's` })}`);
  await tab.sees('1 node');
});
