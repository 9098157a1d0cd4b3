import { expect, test } from 'vitest';
import { scriptedAgent } from '../support/agents.ts';
import { startHost } from '../support/host.ts';

test('a role with loose prose in its front matter keeps its allowlist, and one with unclear tools is refused', async () => {
  const agent = scriptedAgent([[{ write: 'new.txt', content: 'x' }, { say: 'Done.' }]]);
  const host = await startHost({ settings: { agents: { agent: agent.route } } });
  const source = host.workspace({
    '.claude/agents/reader.md': '---\ndescription: Use it. Example: a review\ntools: Read\n---\nYou only look.\n',
    '.claude/skills/write/SKILL.md': 'You write.\n',
    '.claude/agents/unclear.md': '---\ntools: [Read\n---\nYou only look.\n',
  });
  const run = (role) => host.run({ agent: 'agent', steps: [{ instruction: 'Go.', role }] }, source);
  const changesUnder = async (role) => (await run(role)).occurrence.result.changes.map(({ path }) => path);

  expect(await changesUnder('.claude/agents/reader.md')).toEqual([]);
  expect(await changesUnder('.claude/skills/write/SKILL.md')).toEqual(['new.txt']);
  expect(agent.prompts().map((prompt) => prompt.split('\n')[2])).toEqual(['You only look.', 'You write.']);
  await expect(run('.claude/agents/unclear.md')).rejects.toThrow(/can't be used: .*not valid YAML/);
  await expect(run('reader')).rejects.toThrow(/^The role can't be used: reader is not a file/);
});
