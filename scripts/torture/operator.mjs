import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { waitForOccurrence } from '../../dist/client/index.js';
import { lost, unlessConflict } from './refusals.mjs';
import { eventually, hold } from './violation.mjs';

/** Does what a person would after a recovery, until every run of the round is resolved. */
export async function settle(rig, round) {
  const { client } = rig;
  for (const definition_id of round.schedules) {
    await client.mutate('schedules.pause', { definition_id }).catch(lost(definition_id));
  }
  for (const definition_id of round.schedules) {
    const { items } = await client.query('schedules.occurrences', { definition_id });
    round.runs.push(...items.map(({ id }) => ({ id, kind: 'scheduled' })));
  }
  await Promise.all(round.runs.map((run) => settleRun(rig, round, run).catch(lost(run.id))));
  for (const definition_id of round.schedules.toReversed()) {
    await client.mutate('schedules.cancel', { definition_id });
  }
}

async function settleRun(rig, round, run) {
  const { client } = rig;
  const occurrence_id = run.id;
  run.continues = 0;
  if (run.kind === 'endless') {
    checkRoot(round, (await client.query('occurrences.inspect', { occurrence_id })).occurrence);
    await client.mutate('occurrences.cancel', { occurrence_id }).catch(unlessConflict);
  }
  for (let turn = 0; turn < 8; turn++) {
    run.records = await waitForOccurrence(client, occurrence_id);
    const { occurrence } = run.records;
    if (occurrence.resolved_at !== null) {
      return;
    }
    round.count(`runs found ${occurrence.state}${occurrence.reason ? ` (${occurrence.reason})` : ''}`);
    checkRoot(round, occurrence);
    const isNotified = () => readFileSync(rig.notified, 'utf8').includes(occurrence_id);
    await eventually(1, isNotified, `${occurrence_id} is ${occurrence.state}, and nobody has been notified`);
    if (occurrence.reason === 'outcome_unknown' || occurrence.state === 'cancelled') {
      const happened = rig.witness.countEffects(run) > 0;
      await client.mutate('effects.resolve', { effect_id: occurrence_id, happened }).catch(unlessConflict);
    } else if (occurrence.reason === 'interrupted' && round.random.chance(70)) {
      run.continues++;
      await client.mutate('occurrences.continue', { occurrence_id });
    } else {
      await client.mutate('occurrences.cancel', { occurrence_id }).catch(unlessConflict);
    }
  }
  throw new Error(`${occurrence_id} can't be resolved: ${JSON.stringify(run.records.occurrence)}`);
}

/** No step writes `seed`, so in a root that a step was dispatched in it must be as it was captured. */
function checkRoot({ seed }, { id, state, reason, message, root }) {
  const isForSpace = reason === 'provisioning' && message.includes('is free');
  hold(4, isForSpace || !['root_changed', 'provisioning', 'internal_error'].includes(reason), `${id}: ${message}`);
  if (state === 'blocked' && reason === 'interrupted') {
    hold(4, readFileSync(join(root, 'seed'), 'utf8') === seed, `the root of ${id} has lost what was captured`);
  }
}
