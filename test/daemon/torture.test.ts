import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { projectRoot, scratchDirectory } from '../support/files.ts';
import { needs } from '../support/needs.ts';

const options = { timeout: 300_000 };

function torture(context, ...args) {
  needs(context, 'linux', 'root', 'bwrap', 'mkfs.ext4', 'xfs_io');
  const main = join(projectRoot, 'scripts/torture/main.mjs');
  return execa(process.execPath, [main, '--seed', '1', ...args], {
    env: { TMPDIR: scratchDirectory() },
    reject: false,
  });
}

test('a short campaign with every kind of fault breaks no invariant', options, async (context) => {
  const { stdout, stderr, exitCode } = await torture(context, '--rounds', '6');

  expect(exitCode, stderr).toBe(0);
  expect(stdout.match(/rounds: /g)).toHaveLength(6);
});

test.for([
  ['root-sync', 'power-cut', /Invariant 4 /],
  ['pack-sync', 'power-cut', /Invariant 4 /],
  ['synchronous', 'power-cut', /Invariant [13] /],
  ['key-check', 'kill-daemon', /Invariant 2 /],
])('the campaign catches the sabotage %s', options, async ([sabotage, fault, violation], context) => {
  const { stderr, exitCode } = await torture(context, '--rounds', '6', '--faults', fault, '--sabotage', sabotage);

  expect(stderr).toMatch(violation);
  expect(exitCode).toBe(1);
});
