import { execFileSync } from 'node:child_process';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { plans, settings, source } from './work.mjs';

/**
 * Has a build write `state`, `backup` and `replies.json` under `top`. Each run is named for the state in which the
 * build leaves it. The daemon ends in a crash, so that some are left under way.
 */
export async function writeState(build, top) {
  const host = await openHost(build, top);
  try {
    await endRuns(host);
    await stopRuns(host);
    await defineWork(host);
    writeFileSync(join(top, 'replies.json'), JSON.stringify(await readReplies(host)));
    await crashAmidRuns(host);
    host.sal(['backup', 'create', '--out', join(top, 'backup')]);
  } finally {
    host.end();
  }
}

async function endRuns({ run, mutate }) {
  await run('succeeded', plans.succeeds, { key: 'once' });
  await mutate('occurrences.cancel', { occurrence_id: (await run('cancelled', plans.failsInStep)).id });
  const { task_id } = await run('finished', plans.failsInCheck);
  await mutate('tasks.finish', { task_id, exception_reason: 'Good enough.' });
}

async function stopRuns({ run, submit, mutate, untilOutput, untilEvent, sal, client }) {
  await untilOutput(await submit('blocked-interrupted', plans.waits));
  await run('failed-step', plans.failsInStep);
  await run('failed-check', plans.failsInCheck);
  await run('blocked-limit', plans.twoSteps, { max_steps: 1 });
  await run('blocked-unknown', plans.connectorBreaks);
  await run('waiting-review', plans.needsReview);
  await run('waiting-approval', plans.connectorAsks);
  const { id } = await run('cancelled-unknown', plans.connectorBreaks);
  await mutate('occurrences.cancel', { occurrence_id: id });
  await untilEvent(id, ({ type, data }) => type === 'occurrence.cancelled' && data.reason === 'outcome_unknown');
  sal(['daemon', 'stop', '--now']);
  client.close();
  sal(['daemon', 'start']);
}

async function defineWork({ cwd, environment, mutate, wait, sal }) {
  const { session } = await mutate('sessions.create', { cwd });
  const { task } = await mutate('tasks.create', { session_id: session.id, plan: plans.succeeds });
  await mutate('jobs.create', { task_id: task.id, revision: 1, name: 'idle', environment });
  const add = (name, plan, schedule) => mutate('schedules.add', { cwd, name, plan, schedule, environment });
  await add('reserved', plans.succeeds);
  await add('failed-night', plans.failsInStep);
  await wait((await mutate('schedules.run', { definition_id: 'failed-night' })).occurrence);
  await add('paused', plans.succeeds, { kind: 'interval', every_ms: 86_400_000 });
  await mutate('schedules.pause', { definition_id: 'paused' });
  await mutate('queue.submit', { cwd, action: 'outline', node: '.claude/agents/planner.md' });
  sal(['secrets', 'set', 'TOKEN'], 'not-a-real-token');
}

/** What the build says of the work that a crash will leave as it is. */
async function readReplies({ client, cwd }) {
  const { items } = await client.query('occurrences.list', {});
  const requests = [
    ...items.map(({ id }) => ['occurrences.inspect', { occurrence_id: id }]),
    ...items.map(({ id }) => ['occurrences.log', { occurrence_id: id }]),
    ...items.map(({ job_id }) => ['jobs.inspect', { job_id }]),
    ...['failed-night', 'paused'].map((name) => ['schedules.inspect', { definition_id: name }]),
    ['queue.list', { cwd }],
  ];
  const ask = async ([method, params]) => ({ method, params, reply: await client.query(method, params) });
  return Promise.all(requests.map(ask));
}

async function crashAmidRuns({ submit, mutate, untilOutput, untilEvent, sal, state, crashAt }) {
  const asking = await submit('waiting-permission', plans.agentAsks);
  await untilEvent(asking.id, ({ type }) => type === 'occurrence.waiting');
  await untilOutput(await submit('running', plans.waits));
  await untilOutput(await submit('running-connector', plans.connectorWaits));
  sal(['config', 'set', 'killGraceMs', '60000']);
  const cancelled = await submit('cancelled-undrained', plans.outlastsCancel);
  await untilOutput(cancelled);
  await submit('queued', plans.needsSecret);
  await mutate('occurrences.cancel', { occurrence_id: cancelled.id });
  await crashAt('reservation-committed', () => mutate('schedules.run', { definition_id: 'reserved' }));
  writeFileSync(join(state, 'config.json'), JSON.stringify(settings));
}

async function openHost(build, top) {
  const [state, cwd, home, crashPoints] = ['state', 'source', 'home', 'crash-points'].map((name) => join(top, name));
  const files = Object.entries(source).map(([path, text]) => [join(cwd, path), text]);
  files.push([join(state, 'config.json'), JSON.stringify(settings)], [join(home, 'hold'), '']);
  for (const [path, text] of files) {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    writeFileSync(path, text);
  }
  mkdirSync(crashPoints);
  const environment = { PATH: '/usr/bin:/bin' };
  const env = { ...environment, HOME: home, SAL_STATE: state, SAL_CRASH_POINTS: crashPoints };
  const sal = (args, input) =>
    JSON.parse(execFileSync(process.execPath, [join(build, 'dist/cli/sal.cjs'), '--json', ...args], { env, input }));
  const library = await import(pathToFileURL(join(build, 'dist/client/index.js')));
  const client = new library.SalClient({ state });
  const mutate = (method, params) => client.mutate(method, params);
  const submit = async (name, plan, more) =>
    (await mutate('jobs.submit', { cwd, name, plan, environment, ...more })).occurrence;
  const wait = async ({ id }) => (await library.waitForOccurrence(client, id)).occurrence;
  let stoppedSupervisor;
  sal(['daemon', 'start']);

  return {
    ...{ state, cwd, environment, client, sal, mutate, submit, wait },
    run: async (...request) => wait(await submit(...request)),

    async untilEvent(id, matches) {
      for await (const event of library.followEvents(client, { after: 0 })) {
        if (event.occurrence_id === id && matches(event)) {
          return;
        }
      }
    },

    async untilOutput({ id, name }) {
      for await (const { bytes } of library.readOccurrenceLog(client, id, { follow: true })) {
        if (String(bytes).includes('waiting')) {
          return;
        }
      }
      throw new Error(`The run ${name} stopped too soon.`);
    },

    /** The supervisor is suspended first, so that no daemon recovers what is left. */
    async crashAt(point, provoke) {
      stoppedSupervisor = (await client.query('daemon.status', {})).daemon.supervisor_pid;
      process.kill(stoppedSupervisor, 'SIGSTOP');
      writeFileSync(join(crashPoints, point), '');
      await provoke().catch(() => {});
      await client.query('events.read', { after: Number.MAX_SAFE_INTEGER, wait_ms: 60_000 }).catch(() => {});
    },

    end() {
      client.close();
      rmSync(join(home, 'hold'));
      if (stoppedSupervisor) {
        process.kill(stoppedSupervisor, 'SIGKILL');
      } else {
        sal(['daemon', 'stop', '--now']);
      }
    },
  };
}
