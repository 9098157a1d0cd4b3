import { expect, test } from 'vitest';
import { scriptedAgent, startHostFor } from '../support/agents.ts';
import { oneStep } from '../support/plans.ts';

const settings = {
  connectors: {
    asks: { command: ['true'], approval: true },
    doubtful: { command: ['false'] },
    missing: { command: ['/no/such/connector'] },
  },
};

const twoSteps = { steps: [{ command: 'true' }, { command: 'true' }] };

/** How to leave a run stuck for each reason. */
const situations = {
  step_failed: (host) => host.run(oneStep('false')),
  limit: (host) => host.run(twoSteps, undefined, { max_steps: 1 }),
  review: (host) => host.run({ agent: 'idle', steps: [{ instruction: 'Look.' }] }),
  approval: (host) => host.run({ ...oneStep('true'), connector: 'asks' }),
  outcome_unknown: (host) => host.run({ ...oneStep('true'), connector: 'doubtful' }),
  not_published: (host) => host.run({ ...oneStep('true'), connector: 'missing' }),
};

async function stuckRun(host, reason) {
  const { occurrence } = await situations[reason](host);
  expect(occurrence.reason).toBe(reason);
  const { items } = await host.client.query('inbox.list', {});
  return items.find(({ occurrence_id }) => occurrence_id === occurrence.id).commands;
}

test.for(Object.keys(situations))('each command that the inbox suggests for %s is accepted', async (reason) => {
  const host = await startHostFor({ idle: scriptedAgent([[], []]) }, settings);
  let commands = await stuckRun(host, reason);
  for (let index = 0; index < commands.length; index++) {
    // Some follow the run, and exit with 1 when it stops again.
    const { stdout, exitCode } = await host.sal('--json', ...commands[index].split(' ').slice(1));
    expect([0, 1], commands[index]).toContain(exitCode);
    expect(stdout, commands[index]).not.toContain('"error"');
    commands = await stuckRun(host, reason);
  }
});
