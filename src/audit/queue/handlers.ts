import { readFile } from 'node:fs/promises';
import { codeOf, notFound, SalError } from '../../base/errors.js';
import { realPath } from '../../base/state-paths.js';
import type { Core } from '../../core/core.js';
import type { Duty, Handlers } from '../../core/handlers.js';
import { routeNamed } from '../../core/settings/route-named.js';
import type { Entry, queueMethods } from '../../protocol/queue.js';
import { secretValues } from '../../storage/secrets-file.js';
import { projectPath } from '../graph/project.js';
import { actionThread } from './action-thread.js';
import { claimRunnable } from './claim.js';
import { countEntries, failSome, getEntry, listEntries, reapExpired } from './entries.js';
import { entryRetention, pruneEntries } from './prune.js';
import { finishOrRefuse, recordResult } from './record.js';
import { EntryRunner } from './runner.js';
import { submitAll, submitOne } from './submit.js';

const cancelled = { reason: 'user-cancelled', error: null } as const;

export function actionQueue(core: Core): { duties: Duty[]; handlers: Handlers<typeof queueMethods> } {
  const thread = actionThread(core.paths.state);
  const runner = new EntryRunner(core, thread);
  const handlers: Handlers<typeof queueMethods> = {
    'queue.submit': (submission, call) => submitOne(core, thread, submission, call),
    'queue.submit_all': (submission, call) => submitAll(core, thread, submission, call),
    'queue.record': (result, call) => recordResult(core, thread, result, call),

    'queue.claim'({ cwd, action }, call) {
      const claimant = { project: realPath(cwd), actions: action === undefined ? undefined : [action] };
      return call.commit(() => ({ entry: claimRunnable(core, claimant) }));
    },

    async 'queue.run'({ cwd, agent: name, environment }, call) {
      const project = projectPath(cwd);
      const route = name === undefined ? undefined : routeNamed(core.settings.requireValid().agents, name);
      // Refused here, it costs no entry.
      secretValues(core.paths.state, route?.secrets ?? []);
      const agent = route && { route, environment };
      const { timeoutMs } = core.settings.current.plugins;
      const actions = await thread.run('actions', { cwd: project, timeoutMs, localOnly: !agent });
      return call.commit(() => ({ entry: runner.claimAndRun(project, actions, agent) }));
    },

    async 'queue.cancel'({ entry_id }, call) {
      const reply = await call.commit(() => ({ entry: finishOrRefuse(core, entry_id, cancelled) }));
      await runner.end(entry_id);
      return reply;
    },

    async 'queue.cancel_all'({ cwd }, call) {
      const ended: Promise<void>[] = [];
      // The queued ones first, or the daemon would start one for each that is ended.
      for (const condition of [`project = ? AND state = 'queued'`, `+project = ? AND state = 'running'`]) {
        for (let some: Entry[] | undefined; some?.length !== 0; ) {
          some = await core.ledger.write(() => failSome(core, condition, [realPath(cwd)], () => cancelled));
          ended.push(...some.map(({ id }) => runner.end(id)));
        }
      }
      await Promise.all(ended);
      return call.commit(() => ({ cancelled: ended.length }));
    },

    async 'queue.reap'({ cwd }, call) {
      const reply = await call.commit(() => {
        const entries = reapExpired(core, realPath(cwd));
        return { reaped: entries.length, entries };
      });
      await Promise.all(reply.entries.map(({ id }) => runner.end(id)));
      return reply;
    },

    async 'queue.prune'({ cwd, older_than_ms }, call) {
      const pruned = await pruneEntries(core, core.clock.now() - older_than_ms, realPath(cwd));
      return call.commit(() => ({ pruned }), { evenIfUnready: true });
    },

    'queue.list': ({ cwd, state, action, offset }) =>
      listEntries(core, { project: cwd && realPath(cwd), state, action }, offset),

    'queue.status': ({ cwd }) => ({ counts: countEntries(core, cwd && realPath(cwd)) }),

    async 'queue.show'({ entry_id, wait_ms }, { signal }) {
      const read = () => getEntry(core, entry_id);
      const isSettled = (entry: Entry) => entry.finished_at !== null || !core.readiness.ready;
      const entry = await core.wakeups.until(entry_id, { ms: wait_ms, signal }, read, isSettled);
      if (wait_ms > 0 && entry.finished_at === null) {
        core.readiness.require();
      }
      return { entry };
    },

    async 'queue.preview'({ entry_id }) {
      const entry = getEntry(core, entry_id);
      return { entry, text: await jobText(entry) };
    },
  };
  return { duties: [runner, entryRetention(core)], handlers };
}

async function jobText({ id, action, file }: Entry): Promise<string> {
  if (file === null) {
    throw new SalError('invalid_input', `${id} has no job file, because ${action} is a local action.`);
  }
  return readFile(file, 'utf8').catch((error) => {
    throw codeOf(error) === 'ENOENT' ? notFound('job file', file, `Cancel ${id}, and submit it again.`) : error;
  });
}
