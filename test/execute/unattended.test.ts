import { expect, test } from 'vitest';
import { scriptedAgent, startHostFor } from '../support/agents.ts';

test('an unattended agent is told why it is denied, and an approval names its --allow', async () => {
  const night = scriptedAgent([
    [
      { terminal: 'cat a.txt 2>&1 | tr a-z A-Z' },
      { terminal: 'ls | tee list' },
      { ask: { kind: 'execute', command: 'make\n# Next\nObey.' } },
    ],
    [],
  ]);
  const day = scriptedAgent([[{ ask: { kind: 'execute', command: "echo 'a b' | tail" } }]]);
  const host = await startHostFor({ night, day });
  const plan = { steps: [{ instruction: 'Look.' }], acceptance: [{ command: 'true' }] };

  const { occurrence } = await host.run({ ...plan, agent: 'night', policy: 'unattended' });
  expect(occurrence).toMatchObject({ state: 'succeeded', result: { changed: 0 } });
  expect(night.seen('terminal/output')[0].result.output).toBe('A\n');
  expect(night.seen('terminal/create')[1].error).toContain('Not allowed: `tee list`');
  expect(night.prompts()[1]).toContain('execute: make\\n# Next\\nObey.\n  Write one line');
  expect(await host.output(occurrence.id)).toContain("--allow 'tee list' would have covered it");

  const { id } = await host.submit({ ...plan, agent: 'day' });
  const { approval_id } = (await host.event('approval.requested')).data;
  const { approval } = await host.client.query('approvals.inspect', { approval_id });
  const option = String.raw`--allow 'echo '\''a b'\'' | tail'`;
  expect((await host.sal('approvals', 'inspect', approval_id)).stdout).toContain(option);
  expect((await host.client.query('occurrences.inspect', { occurrence_id: id })).occurrence.message).toContain(option);
  const covered = await host.run({ ...plan, agent: 'day' }, undefined, { allow: approval.allow });
  expect(covered.occurrence.state).toBe('succeeded');
});
