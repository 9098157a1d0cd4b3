import { expect, test } from 'vitest';
import { reasons, remediesFor } from '../../dist/runs/life/reasons.js';
import { createHost } from '../support/host.ts';

const run = { id: 'occ_1', task_id: 'tsk_1', definition_id: 'def_1' };
const subjects = [
  run,
  { ...run, task_id: null },
  { ...run, approval_id: 'apr_1', effect_id: 'eff_1', extension: 'tokens=2' },
];
const commands = new Set(
  Object.keys(reasons).flatMap((reason) => subjects.flatMap((subject) => remediesFor(reason, subject))),
);

// The simulation checks that the run takes each of them, and `remedies.test.ts` types some at a real daemon.
test('every remedy is a whole command: typed with no daemon, it fails only for the lack of one', async () => {
  const host = createHost();
  const typed = [...commands].map(async (command) => {
    const { error } = await host.json(...command.split(' ').slice(1));
    return [command, error.code];
  });
  expect(await Promise.all(typed)).toEqual([...commands].map((command) => [command, 'unreachable']));
});
