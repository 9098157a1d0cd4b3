import { readFile } from 'node:fs/promises';
import { codeOf, notFound, SalError } from '../../base/errors.js';
import { realPath } from '../../base/state-paths.js';
import type { Core } from '../../core/core.js';
import { readEvents } from '../../core/events.js';
import type { Duty, Handlers } from '../../core/handlers.js';
import { untilNews } from '../../core/news.js';
import type { DrainPage, Entry, queueMethods } from '../../protocol/queue.js';
import { logChunk } from '../../runs/log-directory.js';
import { projectPath } from '../graph/project.js';
import { actionThread } from './action-thread.js';
import { bindAgent } from './agent-work.js';
import { claimRunnable } from './claim.js';
import { followDrain, toEntryEvent } from './drain-records.js';
import { Drains } from './drains.js';
import { countEntries, failSome, getEntry, listEntries, mostAtOnce, reapExpired } from './entries.js';
import { entryRetention, pruneEntries } from './prune.js';
import { finishOrRefuse, recordResult } from './record.js';
import { EntryRunner } from './runner.js';
import { submitAll, submitOne } from './submit.js';

const cancelled = { reason: 'user-cancelled', error: null } as const;

export function actionQueue(core: Core): { duties: Duty[]; handlers: Handlers<typeof queueMethods> } {
  const thread = actionThread(core.paths.state);
  const runner = new EntryRunner(core, thread);
  const drains = new Drains(core, runner);
  const endAll = (entries: Entry[]) => Promise.all(entries.map(({ id }) => runner.end(id)));
  /** Repeats a write that fails some entries, until it finds no more. */
  const failAll = async (write: () => Entry[]): Promise<Entry[]> => {
    const some = await core.ledger.write(write);
    await endAll(some);
    return some.length < mostAtOnce ? some : some.concat(await failAll(write));
  };
  const handlers: Handlers<typeof queueMethods> = {
    'queue.submit': (submission, call) => submitOne(core, thread, submission, call),
    'queue.submit_all': (submission, call) => submitAll(core, thread, submission, call),
    'queue.record': (result, call) => recordResult(core, thread, result, call),

    'queue.claim'({ cwd, action }, call) {
      const claimant = { project: realPath(cwd), actions: action === undefined ? undefined : [action] };
      return call.commit(() => ({ entry: claimRunnable(core, claimant) }));
    },

    async 'queue.run'(choices, call) {
      const project = projectPath(choices.cwd);
      const agent = await bindAgent(core, project, choices);
      const actions = await runner.runnableActions(project, agent);
      return call.commit(() => ({ entry: runner.claimAndRun({ project, actions }, agent) }));
    },

    async 'queue.drain'({ max, concurrency, limits, detach, ...choices }, call) {
      const project = projectPath(choices.cwd);
      const agent = await bindAgent(core, project, choices);
      const events = (await failAll(() => reapExpired(core, project))).slice(0, mostAtOnce).map(toEntryEvent);
      const terms = { max, concurrency, limits, detach, agent, run: call.inside };
      return call.commit(() => ({ drain: drains.begin(project, terms), events, cursor: readEvents(core).cursor }));
    },

    'queue.follow'({ drain_id, after, wait_ms: ms }, { signal }) {
      drains.follow(drain_id, signal);
      const hasNews = ({ drain, events }: DrainPage) => events.length > 0 || drain.finished_at !== null;
      return untilNews(core, 'events', { ms, signal }, () => followDrain(core, drain_id, after), hasNews);
    },

    'queue.log'({ entry_id, offset, raw, wait_ms: ms }, { signal }) {
      const read = () => {
        const isOver = getEntry(core, entry_id).finished_at !== null && !runner.ended(entry_id);
        const { chunk } = logChunk(core, entry_id, { offset, raw });
        return { ...chunk, attempts: [], done: isOver && chunk.data === '' };
      };
      return untilNews(core, entry_id, { ms, signal }, read, ({ done, data }) => done || data !== '');
    },

    async 'queue.cancel'({ entry_id }, call) {
      const reply = await call.commit(() => ({ entry: finishOrRefuse(core, entry_id, cancelled) }));
      await runner.end(entry_id);
      return reply;
    },

    async 'queue.cancel_all'({ cwd }, call) {
      const cancel = (condition: string) => failAll(() => failSome(core, condition, [realPath(cwd)], () => cancelled));
      // The queued ones first, or the daemon would start one for each that is ended.
      const queued = await cancel(`project = ? AND state = 'queued'`);
      const running = await cancel(`+project = ? AND state = 'running'`);
      return call.commit(() => ({ cancelled: queued.length + running.length }));
    },

    async 'queue.reap'({ cwd }, call) {
      const reply = await call.commit(() => {
        const entries = reapExpired(core, realPath(cwd));
        return { reaped: entries.length, entries };
      });
      await endAll(reply.entries);
      return reply;
    },

    async 'queue.prune'({ cwd, older_than_ms }, call) {
      const pruned = await pruneEntries(core, core.clock.now() - older_than_ms, realPath(cwd));
      return call.commit(() => ({ pruned }), { evenIfUnready: true });
    },

    'queue.list': ({ cwd, state, action, offset }) =>
      listEntries(core, { project: cwd && realPath(cwd), state, action }, offset),

    'queue.status': ({ cwd }) => ({ counts: countEntries(core, cwd && realPath(cwd)) }),

    'queue.show'({ entry_id, wait_ms: ms }, { signal }) {
      const read = () => ({ entry: getEntry(core, entry_id) });
      return untilNews(core, entry_id, { ms, signal }, read, ({ entry }) => entry.finished_at !== null);
    },

    async 'queue.preview'({ entry_id }) {
      const entry = getEntry(core, entry_id);
      return { entry, text: await jobText(entry) };
    },
  };
  return { duties: [runner, drains, entryRetention(core)], handlers };
}

async function jobText({ id, action, file }: Entry): Promise<string> {
  if (file === null) {
    throw new SalError('invalid_input', `${id} has no job file, because ${action} is a local action.`);
  }
  return readFile(file, 'utf8').catch((error) => {
    throw codeOf(error) === 'ENOENT' ? notFound('job file', file, `Cancel ${id}, and submit it again.`) : error;
  });
}
