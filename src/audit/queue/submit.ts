import { randomBytes } from 'node:crypto';
import { rm } from 'node:fs/promises';
import { SalError } from '../../base/errors.js';
import type { Core } from '../../core/core.js';
import type { Call } from '../../core/handlers.js';
import type { Settings } from '../../core/settings/schema.js';
import type { Entry, FanOut } from '../../protocol/queue.js';
import { jobFile } from '../plugins/places.js';
import type { ActionThread } from './action-thread.js';
import { countEntries, type EntryRow, recordEntryEvent, toEntry } from './entries.js';
import type { Draft, Prepared } from './prepare.js';
import { resolvePriority, resolveTtl } from './terms.js';

interface Submission {
  cwd: string;
  action: string;
  /** Without it, every node that meets the preconditions. */
  node?: string;
  force: boolean;
  ttl_seconds?: number;
  priority?: number;
}

const mostListed = 1000;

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
  const { jobs, plugins } = core.settings.requireValid();
  const { cwd, action, node } = submission;
  const prepared = await thread.run('prepare', { cwd, action, node, timeoutMs: plugins.timeoutMs }).catch((error) => {
    throw core.readiness.afterFailedWrite('a job file', error);
  });
  try {
    return await call.commit(() => reply(insertAll(core, prepared, submission, jobs)));
  } finally {
    if (prepared.action.mode !== 'local' && core.readiness.ready) {
      await removeUnnamedFiles(core, prepared.drafts);
    }
  }
}

async function removeUnnamedFiles({ ledger, paths }: Core, drafts: Draft[]): Promise<void> {
  for (const { id } of drafts) {
    if (!ledger.get('SELECT 1 FROM queue_entries WHERE id = ?', id)) {
      await rm(jobFile(paths.state, id), { force: true }).catch(() => {});
    }
  }
}

function insertAll(core: Core, prepared: Prepared, submission: Submission, jobs: Settings['jobs']): FanOut {
  const { project, action, schema, drafts, warnings } = prepared;
  const terms = {
    ttl_seconds: resolveTtl(action, jobs, submission.ttl_seconds),
    priority: resolvePriority(action, jobs, submission.priority),
  };
  const entries: Entry[] = [];
  const duplicates: FanOut['duplicates'] = [];
  core.ledger.run(
    'INSERT OR IGNORE INTO queue_report_schemas (digest, schema) VALUES (?, ?)',
    schema.digest,
    schema.json,
  );
  for (const draft of drafts) {
    const twin = submission.force ? undefined : twinOf(core, prepared, draft);
    if (twin) {
      duplicates.push({ node: draft.node, entry_id: twin.id });
    } else {
      entries.push(insert(core, prepared, draft, terms));
    }
  }
  if (entries.length > 0 && countEntries(core, project).queued > jobs.maxQueued) {
    const hint = 'Run or cancel some, or raise the setting jobs.maxQueued.';
    throw new SalError('limit', `A project may have at most ${jobs.maxQueued} queued entries.`, hint);
  }
  return { submitted: entries.length, refused: duplicates.length, entries, duplicates, warnings };
}

function twinOf({ ledger }: Core, { project, action }: Prepared, { content_hash, node, batch }: Draft) {
  return ledger.get<{ id: string }>(
    `SELECT id FROM queue_entries INDEXED BY queue_unfinished
     WHERE content_hash = ? AND node IS ? AND project = ? AND finished_at IS NULL
       AND action = ? AND action_version = ? AND batch IS ?
     LIMIT 1`,
    content_hash,
    node,
    project,
    action.id,
    action.version,
    batch,
  );
}

function insert(core: Core, prepared: Prepared, draft: Draft, terms: Pick<Entry, 'ttl_seconds' | 'priority'>): Entry {
  const { project, action, schema } = prepared;
  const row: EntryRow = {
    id: draft.id,
    project,
    action: action.id,
    action_version: action.version,
    mode: action.mode,
    node: draft.node,
    content_hash: draft.content_hash,
    state: 'queued',
    reason: null,
    error: null,
    ...terms,
    created_at: core.clock.now(),
    claimed_at: null,
    expires_at: null,
    finished_at: null,
  };
  core.ledger.run(
    `INSERT INTO queue_entries (id, project, action, action_version, mode, node, batch, content_hash, report_schema,
                                nonce, priority, ttl_seconds, state, created_at)
     VALUES (:id, :project, :action, :action_version, :mode, :node, :batch, :content_hash, :report_schema,
             :nonce, :priority, :ttl_seconds, :state, :created_at)`,
    { ...row, batch: draft.batch, report_schema: schema.digest, nonce: randomBytes(16).toString('hex') },
  );
  recordEntryEvent(core, 'queue.submitted', row);
  return toEntry(core, row);
}
