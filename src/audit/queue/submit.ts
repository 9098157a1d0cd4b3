import { randomBytes } from 'node:crypto';
import { rm } from 'node:fs/promises';
import { SalError } from '../../base/errors.js';
import { realPath } from '../../base/state-paths.js';
import type { Core } from '../../core/core.js';
import type { Call } from '../../core/handlers.js';
import type { Settings } from '../../core/settings/schema.js';
import type { Entry, FanOut, Submission } from '../../protocol/queue.js';
import { jobFile } from '../plugins/places.js';
import type { ActionThread } from './action-thread.js';
import { tellInbox } from './attention.js';
import {
  countEntries,
  type EntryRow,
  entryColumns,
  finishEntry,
  getEntry,
  hasEntry,
  recordEntryEvent,
  toEntry,
} from './entries.js';
import type { Draft, Prepared } from './prepare.js';
import { resolvePriority, resolveTtl } from './terms.js';

const mostListed = 1000;

const findTwin = `
  SELECT id FROM queue_entries INDEXED BY queue_unfinished
  WHERE content_hash = :content_hash AND node IS :node AND project = :project AND finished_at IS NULL
    AND action = :action AND action_version = :version AND batch IS :batch`;

const insertEntry = `
  INSERT INTO queue_entries (id, project, action, action_version, mode, node, batch, content_hash, report_schema,
                             nonce, priority, ttl_seconds, state, created_at)
  VALUES (:id, :project, :action, :version, :mode, :node, :batch, :content_hash, :schema,
          :nonce, :priority, :ttl_seconds, 'queued', :now)
  RETURNING ${entryColumns}`;

export function submitOne(core: Core, thread: ActionThread, submission: Submission, call: Call) {
  return submit(core, thread, submission, call, ({ entries: [entry], duplicates: [twin], warnings }) => {
    if (!entry) {
      const message = `The entry ${twin?.entry_id} is already queued or running for this action and content.`;
      throw new SalError('conflict', message, 'Add --force to queue it again.', { entry_id: twin?.entry_id });
    }
    return { entry, warnings };
  });
}

export function submitAll(core: Core, thread: ActionThread, submission: Submission, call: Call): Promise<FanOut> {
  return submit(core, thread, submission, call, (all) => ({
    ...all,
    entries: all.entries.slice(0, mostListed),
    duplicates: all.duplicates.slice(0, mostListed),
  }));
}

/** Job files are durable before the commit that names them. Those of entries that were refused are removed after. */
async function submit<Reply>(
  core: Core,
  thread: ActionThread,
  submission: Submission,
  call: Call,
  reply: (all: FanOut) => Reply,
) {
  core.readiness.require();
  const { jobs, plugins, rules } = core.settings.requireValid();
  const earlier = submission.changed && {
    done: entriesIn(core, submission, 'completed'),
    queued: entriesIn(core, submission, 'queued'),
  };
  const input = { ...submission, ...earlier, rules, timeoutMs: plugins.timeoutMs };
  const prepared = await thread.run('prepare', input).catch((error) => {
    throw core.readiness.afterFailedWrite('a job file', error);
  });
  try {
    return await call.commit(() => reply(insertAll(core, prepared, submission, jobs)));
  } finally {
    if (prepared.action.mode !== 'local' && core.readiness.ready) {
      for (const { id } of prepared.drafts.filter((draft) => !hasEntry(core, draft.id))) {
        await rm(jobFile(core.paths.state, id), { force: true }).catch(() => {});
      }
    }
  }
}

function entriesIn({ ledger }: Core, { cwd, action }: Submission, state: 'completed' | 'queued'): Draft[] {
  const sql = `SELECT id, node, batch, content_hash FROM queue_entries
               WHERE project = ? AND action = ? AND state = '${state}'`;
  return ledger.all<Draft>(sql, realPath(cwd), action);
}

/** Keeps the reports of present content from retention. A node that is back at suspected content is suspected again. */
function confirmReports(core: Core, confirmed: Draft[]): void {
  const ids = JSON.stringify(confirmed.map(({ id }) => id));
  const isConfirmed = 'id IN (SELECT value FROM json_each(?))';
  core.ledger.run(`UPDATE queue_entries SET confirmed_at = ? WHERE ${isConfirmed}`, core.clock.now(), ids);
  const latestSuspicions = `
    SELECT id, max(seq) FROM queue_entries
    WHERE ${isConfirmed} AND json_valid(report)
      AND (report ->> '$.safety.injectionDetected' OR report ->> '$.safety.contentQuality' = 'suspicious')
    GROUP BY node`;
  for (const { id } of core.ledger.all<{ id: string }>(latestSuspicions, ids)) {
    const entry = getEntry(core, id);
    tellInbox(core, entry, entry.report);
  }
}

/** One that has been claimed meanwhile is left to finish. */
function cancelObsolete(core: Core, obsolete: Draft[]): number {
  const isQueued = `SELECT 1 FROM queue_entries WHERE id = ? AND state = 'queued'`;
  const waiting = obsolete.filter(({ id }) => core.ledger.get(isQueued, id));
  for (const { id } of waiting) {
    finishEntry(core, id, {
      reason: 'user-cancelled',
      error: 'It was obsolete: its node or action had changed, or the node had gone.',
    });
  }
  return waiting.length;
}

function insertAll(core: Core, prepared: Prepared, submission: Submission, jobs: Settings['jobs']): FanOut {
  const { project, action, schema, drafts, unchanged, warnings } = prepared;
  const terms = {
    ttl_seconds: resolveTtl(action, jobs, submission.ttl_seconds),
    priority: resolvePriority(action, jobs, submission.priority),
  };
  const entries: Entry[] = [];
  const duplicates: FanOut['duplicates'] = [];
  core.ledger.run('INSERT OR IGNORE INTO queue_report_schemas (digest, schema) VALUES (:digest, :json)', schema);
  confirmReports(core, prepared.confirmed);
  for (const draft of drafts) {
    const work = { ...draft, ...terms, project, action: action.id, version: action.version, mode: action.mode };
    const twin = submission.force ? undefined : core.ledger.get<{ id: string }>(findTwin, work);
    if (twin) {
      duplicates.push({ node: draft.node, entry_id: twin.id });
    } else {
      const values = { ...work, schema: schema.digest, nonce: randomBytes(16).toString('hex'), now: core.clock.now() };
      const row = core.ledger.get(insertEntry, values) as EntryRow;
      recordEntryEvent(core, 'queue.submitted', row);
      entries.push(toEntry(core, row));
    }
  }
  const cancelled = cancelObsolete(core, prepared.obsolete);
  if (entries.length > 0 && countEntries(core, project).queued > jobs.maxQueued) {
    const hint = 'Run or cancel some, or raise the setting jobs.maxQueued.';
    throw new SalError('limit', `A project may have at most ${jobs.maxQueued} queued entries.`, hint);
  }
  return { submitted: entries.length, refused: duplicates.length, unchanged, cancelled, entries, duplicates, warnings };
}
