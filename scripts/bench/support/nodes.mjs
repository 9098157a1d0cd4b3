import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

const prose = 'Read the change, run the tests, and say what you found in plain words.\n'.repeat(24);

/** Fills a project with agents, commands and skills that refer to each other, and returns their paths. */
export function makeNodes(project, count) {
  const pathOf = (index) => [`agents/n${index}.md`, `commands/n${index}.md`, `skills/n${index}/SKILL.md`][index % 3];
  return Array.from({ length: count }, (_, index) => {
    const path = join('.claude', pathOf(index));
    const next = (index + 1) % count;
    const head = `---\nname: n${index}\ndescription: Does the work of number ${index}.\ntools: Read, Grep\n---\n`;
    const links = `See [the next](/.claude/${pathOf(next)}), or use ${next % 3 === 0 ? '@' : '/'}n${next}.\n`;
    mkdirSync(dirname(join(project, path)), { recursive: true });
    writeFileSync(join(project, path), `${head}# Number ${index}\n\n${links}${prose}`);
    return path;
  });
}
