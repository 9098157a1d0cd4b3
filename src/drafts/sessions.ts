import { realpath, stat } from 'node:fs/promises';
import { notFound, SalError } from '../base/errors.js';
import { newId } from '../base/ids.js';
import { requireConsent } from '../base/mac-access.js';
import type { Core } from '../core/core.js';
import { recordEvent } from '../core/events.js';
import { readPage } from '../core/pages.js';
import type { Page } from '../protocol/method.js';
import type { Session } from '../protocol/records.js';
import { isWithin } from '../workspace/file-names.js';

type SessionRow = Omit<Session, 'controlled'>;

const selectSessions = `
  SELECT sessions.id, cwd, tasks.id AS task_id, sessions.created_at
  FROM sessions LEFT JOIN tasks ON tasks.session_id = sessions.id`;

/** The real path of a directory that may be a session's source. */
export async function sourceDirectory(core: Core, cwd: string): Promise<string> {
  const [source, stats] = await Promise.all([realpath(cwd).catch(() => undefined), stat(cwd).catch(() => undefined)]);
  await requireConsent(source ?? cwd);
  if (!source || !stats?.isDirectory()) {
    throw new SalError('invalid_input', `${cwd} is not a directory.`);
  }
  if (isWithin(core.paths.state, source)) {
    const hint = 'Use a separate directory for --state.';
    throw new SalError('invalid_input', `${cwd} is part of the state directory, which is never captured.`, hint);
  }
  return source;
}

export function createSession(core: Core, source: string): string {
  const id = newId('ses');
  core.ledger.run('INSERT INTO sessions (id, cwd, created_at) VALUES (?, ?, ?)', id, source, core.clock.now());
  recordEvent(core, 'session.created', {}, { session_id: id, cwd: source });
  return id;
}

export function getSession(core: Core, id: string): Session {
  const row = core.ledger.get<SessionRow>(`${selectSessions} WHERE sessions.id = ?`, id);
  if (!row) {
    throw notFound('session', id, 'Make one with `sal session create --cwd DIR`.');
  }
  return toSession(core, row);
}

export function listSessions(core: Core, offset: number): Page<Session> {
  const sql = `${selectSessions} ORDER BY sessions.seq DESC`;
  return readPage(core.ledger, { sql, offset }, (row: SessionRow) => toSession(core, row));
}

function toSession(core: Core, row: SessionRow): Session {
  return { ...row, controlled: core.controllers.isControlled(row.id) };
}
