import { symlink } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { writeSource } from '../plans.mjs';
import { lost } from '../refusals.mjs';
import { hold } from '../violation.mjs';

const patienceMs = 60_000;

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
    async settle() {
      for (const deadline = Date.now() + patienceMs; (await countRuns()) === 0; await delay(50)) {
        hold(1, Date.now() < deadline, `the change under ${definition_id} has started no run`);
      }
    },
    async audit() {
      const runs = await countRuns();
      hold(2, runs === 1, `one change under ${definition_id} has started ${runs} runs`);
      round.count('changes under a watch');
    },
  };
}
