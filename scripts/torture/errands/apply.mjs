import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { waitForOccurrence } from '../../../dist/client/index.js';
import { sourceFiles } from '../plans.mjs';
import { hold } from '../violation.mjs';

/** Applies a result to a source that lies on the failing disk. */
export async function apply(round, courier) {
  const cwd = round.sourceOnDisk();
  const { id, key } = (await courier.send('jobs.submit', { cwd, plan: round.plans.quick })).occurrence;
  round.runs.push({ id, kind: 'quick' });
  await waitForOccurrence(courier.client, id);
  return {
    work: (courier) => courier.send('occurrences.apply', { occurrence_id: id, merge: round.random.chance(50) }),
    audit() {
      const found = readdirSync(cwd, { recursive: true })
        .filter((path) => path !== 'parts')
        .map((path) => [path, readFileSync(join(cwd, path), 'utf8')]);
      const expected = {
        ...Object.fromEntries(sourceFiles.map((path) => [path, round.seed])),
        'parts/0': `${id}\n`,
        'parts/mark': `${id}\n`,
        'one.out': `${key}\n`,
      };
      hold(8, isDeepStrictEqual(Object.fromEntries(found), expected), `${id} was applied as ${JSON.stringify(found)}`);
      round.count('results applied');
    },
  };
}
