import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { scriptedAgent, startHostFor } from '../support/agents.ts';
import { needs } from '../support/needs.ts';

const mebibyte = 1024 ** 2;
const peakOf = (pid) => Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1]) * 1024;
const question = {
  toolCall: { toolCallId: 'call', kind: 'execute', rawInput: { command: 'make' } },
  options: [{ optionId: 'yes', name: 'Yes', kind: 'allow_once' }],
};

/** Each is a fixed amount. Held whole, the answers to the first would take 800 MiB. */
const floods = {
  large: [{ flood: 'fs/read_text_file', params: { path: 'large.txt' }, times: 800 }, /does not read/],
  small: [{ flood: 'fs/read_text_file', params: { path: 'small.txt' }, times: 30_000 }, /does not read/],
  unknown: [{ flood: 'no/such_method', times: 30_000 }, /does not read/],
  heavy: [{ flood: 'session/request_permission', params: question, times: 100, padding: mebibyte }, /under way/],
  many: [{ flood: 'session/request_permission', params: question, times: 30_000 }, /does not read/],
};

test('an agent that floods requests and never reads fails as agent_protocol, within a bounded memory', async (context) => {
  needs(context, 'linux');
  const agents = Object.entries(floods).map(([name, [flood]]) => [name, scriptedAgent([[flood]])]);
  const host = await startHostFor(Object.fromEntries(agents));
  const { pid } = await host.daemon();
  const source = host.workspace({ 'large.txt': 'x'.repeat(mebibyte), 'small.txt': 'x' });

  for (const [agent, [, message]] of Object.entries(floods)) {
    const { id } = await host.submit(
      { agent, steps: [{ instruction: 'Go.' }], acceptance: [{ command: 'true' }] },
      source,
    );
    await host.event('occurrence.failed', ({ occurrence_id }) => occurrence_id === id);
    expect((await host.wait(id)).occurrence, agent).toMatchObject({
      reason: 'agent_protocol',
      message: expect.stringMatching(message),
    });
  }

  expect(peakOf(pid)).toBeLessThan(600 * mebibyte);
  expect(await host.daemon()).toMatchObject({ pid, ready: true });
});
