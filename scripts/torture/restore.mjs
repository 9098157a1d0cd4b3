import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { waitForOccurrence } from '../../dist/client/index.js';
import { removeTree } from '../../dist/storage/durable.js';
import { cutPowerUnder } from '../../test/rigs/frozen.mjs';
import { unlessConflict } from './refusals.mjs';
import { hold } from './violation.mjs';

/**
 * After a round has been audited: goes back to the backup that was taken in the middle of it, often with the power cut
 * during a first try. The ledger then has runs as unfinished that have since been run, and none may run again.
 */
export async function restoreAndAudit(rig, round, path) {
  const { client } = rig;
  const readWitnesses = () => [...rig.entryWitness.read(), ...rig.witness.read()];
  const witnessed = readWitnesses().length;
  await rig.sal('daemon', 'stop', '--now');
  if (round.random.chance(60)) {
    const first = rig.sal('backup', 'restore', path, '--yes').catch(() => {});
    await Promise.race([first, delay(150 + round.random.below(600))]);
    await cutPowerUnder(rig.disk, [...rig.commands]);
    rig.disk.repair();
    hold(1, existsSync(path), `the backup ${path} was reported, and is gone`);
    await rig.start();
    await settleRestored(rig, round);
    await rig.sal('daemon', 'stop', '--now');
    round.count('restores under a power cut');
  }
  await rig.sal('backup', 'restore', path, '--yes');
  await rig.start();
  await settleRestored(rig, round);

  for (const { id, method, request } of round.runs.filter((run) => run.request?.key)) {
    const again = await client.mutate(method, request).catch((error) => error);
    // A job that was defined after the backup is forgotten, and its key with it has nothing to trigger.
    const isSpent = again.code === 'consumed' || (method === 'jobs.run' && again.code === 'not_found');
    hold(2, isSpent || again.occurrence?.id === id, `after a restore, ${request.key} gives ${JSON.stringify(again)}`);
  }
  hold(2, readWitnesses().length === witnessed, 'after a restore, something ran: see the end of each witness');
  for (const run of round.runs) {
    run.isRestored = true;
  }
  // Nothing else removes these, and they would fill the small disk.
  removeTree(join(rig.state, 'set-aside'));
  round.count('restores');
}

/** Gives up all that the restore has held. */
async function settleRestored({ client, witness }, round) {
  for (const { id } of (await client.query('occurrences.list', { unresolved: true })).items) {
    const { occurrence } = await waitForOccurrence(client, id);
    round.count('runs held by a restore');
    if (occurrence.reason === 'outcome_unknown') {
      const happened = witness.countEffects(round.runs.find((run) => run.id === id) ?? { id }) > 0;
      await client.mutate('effects.resolve', { effect_id: id, happened }).catch(unlessConflict);
    }
    await client.mutate('occurrences.cancel', { occurrence_id: id }).catch(unlessConflict);
    await waitForOccurrence(client, id);
  }
  for (const { id, status } of (await client.query('schedules.list', {})).items) {
    hold(2, status !== 'active', `the schedule ${id} is active after a restore`);
    await client.mutate('schedules.cancel', { definition_id: id });
  }
}
