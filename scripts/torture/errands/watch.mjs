import { symlink } from 'node:fs/promises';
import { join } from 'node:path';
import { writeSource } from '../plans.mjs';
import { lost } from '../refusals.mjs';
import { eventually, hold } from '../violation.mjs';

/** Makes one change under a watch, which must start exactly one run. */
export async function watch(round, courier) {
  const cwd = writeSource(`${round.source}-watched`, round.seed);
  const schedule = { kind: 'watch', globs: ['signal'], quiet_ms: 100 };
  const request = { cwd, source: 'live', plan: round.plans.quick, name: `${round.seed}-watch`, schedule };
  const definition_id = (await courier.send('schedules.add', request)).definition.id;
  round.schedules.push(definition_id);
  const countRuns = async () =>
    (await round.rig.client.query('schedules.occurrences', { definition_id }).catch(lost(definition_id))).items.length;
  return {
    work: () => symlink('seed', join(cwd, 'signal')),
    settle: () => eventually(1, countRuns, `the change under ${definition_id} has started no run`),
    async audit() {
      const runs = await countRuns();
      hold(2, runs === 1, `one change under ${definition_id} has started ${runs} runs`);
      round.count('changes under a watch');
    },
  };
}
