import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { isDeepStrictEqual } from 'node:util';
import { readDiff } from '../../dist/client/index.js';
import { listProcesses } from '../../dist/executors/process-table.js';
import { verifyBackup } from '../../dist/upkeep/backup/verify.js';
import { sourceFiles } from './plans.mjs';
import { lost } from './refusals.mjs';
import { logCapBytes } from './rig.mjs';
import { hold } from './violation.mjs';

/** The failure after which a plan of this kind has asked for another attempt. */
const repeatedAfter = { retried: 'step_failed', agent: 'agent_quota' };

/** Checks the invariants against the witness and the replies. Invariant 7 is checked while the disk is failing. */
export async function audit(rig, round) {
  const witnessed = rig.witness.read();
  for (const run of round.runs) {
    await auditRun(
      rig,
      round,
      run,
      witnessed.filter(({ occurrence }) => occurrence === run.id),
    );
  }
  await auditReplies(rig, round);
  await auditEarlierRuns(rig, round);
  await auditQueueAndBackups(rig, round);
  await auditScope(rig, round);
  await auditLeftovers(rig, round);
  rig.history.push(...round.runs);

  const known = new Set(rig.history.map(({ id }) => id));
  const stranger = rig.witness.read().find(({ occurrence }) => !known.has(occurrence));
  hold(2, !stranger, `${stranger?.occurrence} ran under the key ${stranger?.key}, and no client was told of it`);
  const late = rig.witness.read().slice(witnessed.length);
  const linesOfRound = witnessed.filter(({ occurrence }) => round.runs.some(({ id }) => id === occurrence));
  const isAllOfRound = late.length === 0 && witnessed.length === (rig.auditedLines ?? 0) + linesOfRound.length;
  hold(2, isAllOfRound, 'a run that was resolved has run again');
  rig.auditedLines = witnessed.length;
}

async function auditRun({ client, witness }, round, run, lines) {
  const { id, kind, continues, isCancelled, isAccepted, records, replyTo } = run;
  const { occurrence, task } = records;
  const of = (event) => lines.filter((line) => line.event === event);
  const starts = of('start');
  const effects = witness.countEffects(run);
  const steps = new Set(starts.map(({ step }) => step));
  hold(1, !isCancelled || occurrence.state === 'cancelled', `${id} was cancelled, and is ${occurrence.state}`);
  const isExcepted = occurrence.state === 'succeeded_with_exception';
  hold(isAccepted ? 1 : 5, isExcepted === Boolean(isAccepted), `${id} is ${occurrence.state}, against its review`);
  const repeats = continues + (task?.attempts.filter(({ reason }) => reason === repeatedAfter[kind]).length ?? 0);
  hold(2, starts.length <= steps.size + repeats, `${id} started ${starts.length} times with ${repeats} repeats`);
  hold(9, of('overlap').length === 0, `${id} ran while another process held its lock`);
  const turns = task?.charges.requests ?? 0;
  hold(3, kind !== 'agent' || turns >= starts.length, `${id} took ${starts.length} turns, and paid for ${turns}`);
  hold(2, effects <= 1, `the connector of ${id} ran twice`);
  for (const { attempt, step } of starts) {
    hold(
      3,
      task.attempts.some((known) => known.id === attempt),
      `${attempt} of ${id} ran, and is not in the ledger`,
    );
    hold(3, starts.filter((line) => line.attempt === attempt).length === 1, `${attempt} of ${id} ran twice`);
    const completed = task.attempts.filter((known) => known.step_key === step && known.state === 'completed');
    hold(3, completed.length <= 1, `the step ${step} of ${id} ran again after it had completed`);
  }
  hold(4, of('corrupt').length === 0, `${id} ran in a root that was not its capture`);
  if (occurrence.state === 'succeeded') {
    const patch = await text(readDiff(client, id)).catch((error) => hold(4, false, `${id}: ${error.message}`));
    for (const { key } of task.plan.steps) {
      hold(
        5,
        of('end').some(({ step }) => step === key),
        `${id} succeeded, and its step ${key} never ended`,
      );
      hold(4, patch.includes(`+++ b/${key}.out\n@@ -0,0 +1,1 @@\n+${occurrence.key}\n`), `${id} has lost ${key}.out`);
    }
    hold(5, kind !== 'failing' && of('checked').length >= task.plan.acceptance.length, `${id} succeeded unchecked`);
    hold(10, kind !== 'greedy', `${id} succeeded past its disk limit`);
    hold(4, kind !== 'agent' || task.answer === `Answer of ${id}`, `${id} has lost its answer`);
    hold(4, !replyTo || patch.includes(`${replyTo}.refused`), `${id} has lost the result that it replied to`);
    hold(4, kind !== 'clean' || occurrence.outputs.files === 1, `${id} has lost its outputs`);
    hold(5, !task.plan.connector || effects === 1, `${id} succeeded without its effect`);
  } else if (effects > 0) {
    const { effect } = await client.query('effects.inspect', { effect_id: id });
    hold(5, effect.state === 'happened', `the effect of ${id} happened, and is recorded as ${effect.state}`);
  }
  round.count(kind === 'scheduled' ? 'occurrences of schedules' : 'occurrences of jobs');
  round.count('steps started', starts.length);
  round.count("agents' turns", turns);
  round.count('replies to runs', Number(replyTo !== undefined));
  round.count('reviews accepted', Number(isExcepted));
  round.count('runs in a sandbox', Number(kind === 'boxed' && starts.length > 0));
  round.count('effects', effects);
}

async function auditReplies({ client }, { replies, count }) {
  const repeats = replies.map(async ({ method, params, reply, isSaved }) => {
    const again = await client.mutate(method, params).catch((error) => error.message);
    const isSame = isSaved ? isDeepStrictEqual(again, reply) : again.occurrence?.id === reply.occurrence.id;
    hold(1, isSame, `${method} ${params.request_id} is now answered ${JSON.stringify(again)}`);
  });
  await Promise.all(repeats);
  count('replies checked', replies.length);
}

/** An outcome never changes, and a key stays spent after its record is pruned. */
async function auditEarlierRuns({ client, history }, { random }) {
  const keyed = history.filter(({ request, isRestored }) => request && !isRestored);
  for (const { id, method, request, records } of keyed.length > 0 ? [keyed.at(-1), random.pick(keyed)] : []) {
    const again = await client.mutate(method, request).catch((error) => error);
    const isPruned = again.code === 'consumed' && again.details.occurrence_id === id;
    hold(
      2,
      isPruned || again.occurrence?.id === id,
      `the key ${request.key} of ${id} now gives ${JSON.stringify(again)}`,
    );
    hold(1, isPruned || again.occurrence.state === records.occurrence.state, `the outcome of ${id} has changed`);
  }
}

async function auditQueueAndBackups({ client }, { entries, backups, seed, count }) {
  for (const entry_id of entries) {
    const { entry } = await client.query('queue.show', { entry_id }).catch(lost(entry_id));
    hold(1, entry.error === seed, `the record of ${entry_id} is lost`);
    count('queue entries');
  }
  for (const { path, wasReported } of backups) {
    hold(1, existsSync(path) || !wasReported, `the backup ${path} was reported, and is gone`);
    if (existsSync(path)) {
      verifyBackup(path);
      count('backups verified');
    }
  }
}

async function auditScope({ client }, { drifted }) {
  const trigger = { job_id: drifted.id, key: 'drifted', revision: 1 };
  const answer = await client.mutate('jobs.run', trigger).catch((error) => error);
  hold(6, answer.code === 'scope_changed', `a job whose executor changed was answered ${JSON.stringify(answer)}`);
  await client.mutate('jobs.cancel', { job_id: drifted.id, revision: 1 });
}

async function auditLeftovers({ client, state }, { runs, source, seed }) {
  const isUntouched =
    readdirSync(source, { recursive: true }).length === sourceFiles.length + 1 &&
    sourceFiles.every((path) => readFileSync(join(source, path), 'utf8') === seed);
  hold(8, isUntouched, `${source} was written`);
  for (const { id } of runs) {
    const survivor = (await listProcesses(`SAL_OCCURRENCE_ID=${id}`)).find(({ isMarked }) => isMarked);
    hold(9, !survivor, `the process ${survivor?.pid} has outlived ${id}`);
    const log = join(state, 'logs', id);
    const bytes = existsSync(log)
      ? readdirSync(log)
          .filter((name) => name.endsWith('.log'))
          .reduce((sum, name) => sum + statSync(join(log, name)).size, 0)
      : 0;
    hold(10, bytes <= logCapBytes, `the log of ${id} has ${bytes} bytes`);
  }
  const { counts } = await client.query('daemon.overview', {});
  hold(2, Object.keys(counts).length === 0, `there are runs that no client was told of: ${JSON.stringify(counts)}`);
  const roots = readdirSync(join(state, 'roots')).length;
  const spares = readdirSync(join(state, 'spares')).length;
  hold(10, spares <= 24, `${spares} spares are kept`);
  hold(10, roots <= 64, `${roots} roots are kept, and nothing is unresolved`);
}
