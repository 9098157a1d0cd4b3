import { dirname } from 'node:path';
import { SalError } from '../base/errors.js';
import { localTime } from '../base/local-time.js';
import { printable } from '../base/printable.js';
import { sentences } from '../base/sentences.js';
import { shellQuote } from '../base/shell-words.js';
import type { Core } from '../core/core.js';
import type { Occurrence } from '../protocol/records.js';
import type { NamedRun, RunPurpose } from '../protocol/run-listing.js';
import { findLineage } from './listing.js';
import { didYouMean } from './meant-name.js';
import { ofLineage, unknownOccurrence } from './store.js';

type Candidate = Pick<Occurrence, 'id' | 'name' | 'state' | 'reason' | 'definition_id' | 'created_at'>;

const selectCandidates = 'SELECT id, name, state, reason, definition_id, created_at FROM occurrences';
const mostListed = 10;
/** Fewer characters without `occ_` are more likely a slip than the start of an id. */
const shortestBarePrefix = 4;

/** The one run that a person's word stands for. `cwd` is a real path. */
export function namedRun(core: Core, word: string, cwd: string | undefined, purpose?: RunPurpose): NamedRun {
  if (core.ledger.get(`${selectCandidates} WHERE id = ?`, word)) {
    return { occurrence_id: word };
  }
  const lineage = findLineage(core, word);
  // A schedule's name is never taken for an id without its `occ_`: a new run could then change what it means.
  const mayBeBare = lineage === undefined && word !== 'last' && word.length >= shortestBarePrefix;
  const here = word === 'last' ? cwd : undefined;
  const found = [
    ...(here === undefined ? [] : lastIn(core, here, purpose)),
    ...(lineage === undefined ? [] : latestOf(core, lineage)),
    ...(word.startsWith('occ_') ? beginningWith(core, word) : mayBeBare ? beginningWith(core, `occ_${word}`) : []),
  ];
  const [first, ...others] = new Map(found.map((candidate) => [candidate.id, candidate])).values();
  if (first && others.length > 0) {
    throw ambiguous(word, [first, ...others]);
  }
  if (first) {
    const note = here === undefined ? undefined : noteOfSchedule(core, first, here);
    if (purpose === 'apply' && (here !== undefined || lineage !== undefined)) {
      requireSuccess(word, first, note);
    }
    return { occurrence_id: first.id, note };
  }
  if (lineage !== undefined) {
    const hint = `\`sal schedules run ${shellQuote(word)}\` runs it now.`;
    throw new SalError('not_found', `The schedule ${JSON.stringify(word)} has no run.`, hint);
  }
  throw here === undefined ? unknownOccurrence(word, didYouMean(core, word, ['last'])) : nothingRanIn(core, here);
}

/** With no run to accept, it is the latest all the same, so that the refusal says how that one stands. */
function lastIn(core: Core, cwd: string, purpose?: RunPurpose): Candidate[] {
  const waiting = purpose === 'accept' ? latestIn(core, cwd, `resolved_at IS NULL AND reason = 'review'`) : [];
  return waiting.length > 0 ? waiting : latestIn(core, cwd);
}

/** A schedule can run between two of a person's commands, and so change what `last` means. */
function noteOfSchedule(core: Core, { id, definition_id }: Candidate, cwd: string): string | undefined {
  const schedule = core.ledger.get<{ name: string }>('SELECT name FROM definitions WHERE id = ?', definition_id);
  if (!schedule) {
    return undefined;
  }
  const [byHand] = latestIn(core, cwd, 'definition_id IS NULL');
  return sentences(
    `\`last\` is ${id}, a run of the schedule ${printable(JSON.stringify(schedule.name))}.`,
    byHand ? `The latest run started by hand here is ${byHand.id}.` : 'No run here was started by hand.',
  );
}

/** A name may have come to mean a run that the person has never seen, so only its id applies one that went wrong. */
function requireSuccess(word: string, { id, state, reason }: Candidate, note?: string): void {
  if (!state.startsWith('succeeded') && reason !== 'review') {
    const message = `${JSON.stringify(word)} means ${id}, which has not succeeded: it is ${state}. Nothing was written.`;
    const hint = sentences(note, `See \`sal status ${id}\`. To apply it all the same, name it by its id.`);
    throw new SalError('conflict', message, hint, { occurrence_id: id });
  }
}

function latestIn({ ledger }: Core, cwd: string, condition = 'TRUE'): Candidate[] {
  // The narrow table of sessions is the quicker way to learn that there is none.
  if (!ledger.get('SELECT 1 FROM sessions WHERE cwd = ?', cwd)) {
    return [];
  }
  const sql = `${selectCandidates}
               WHERE ${condition} AND (SELECT cwd FROM sessions WHERE sessions.id = occurrences.session_id) = ?
               ORDER BY seq DESC LIMIT 1`;
  return ledger.all(sql, cwd);
}

/** A schedule's latest run, or the newest reply in its chain. The links between them may have been pruned. */
function latestOf({ ledger }: Core, lineage: string): Candidate[] {
  const sql = `WITH latest AS (SELECT seq, id FROM occurrences WHERE ${ofLineage} ORDER BY seq DESC LIMIT 1)
               ${selectCandidates}
               WHERE seq >= (SELECT seq FROM latest)
                 AND (SELECT id FROM latest) = iif(reply_to IS NULL, id, (
                   SELECT binding ->> '$.reply.first' FROM jobs WHERE jobs.id = job_id AND json_valid(binding)))
               ORDER BY seq DESC LIMIT 1`;
  return ledger.all(sql, lineage);
}

function beginningWith({ ledger }: Core, prefix: string): Candidate[] {
  const sql = `${selectCandidates}
               WHERE seq IN (SELECT seq FROM occurrences WHERE id >= ? AND id < ? ORDER BY seq DESC LIMIT ${mostListed + 1})
               ORDER BY seq DESC`;
  return ledger.all(sql, prefix, `${prefix}~`);
}

function ambiguous(word: string, candidates: Candidate[]): SalError {
  const listed = candidates.slice(0, mostListed);
  const lines = listed.map(({ id, created_at, state, name }) => `  ${id}  ${localTime(created_at)}  ${state}  ${name}`);
  const more = candidates.length > mostListed ? ['  and older ones: see `sal runs`'] : [];
  const hint = ['Name one of these:', ...lines.map(printable), ...more].join('\n');
  const details = { candidates: listed.map(({ id }) => id) };
  return new SalError('invalid_input', `${JSON.stringify(word)} could mean more than one run.`, hint, details);
}

/** A person is often in a subdirectory of the project that they mean. That is offered, and never assumed. */
function nothingRanIn(core: Core, cwd: string): SalError {
  const message = `\`last\` is the latest run of this directory, and ${cwd} has none.`;
  for (let above = dirname(cwd); above !== '/'; above = dirname(above)) {
    const [run] = latestIn(core, above);
    if (run) {
      return new SalError('not_found', message, `The latest of ${above} is ${run.id}.`);
    }
  }
  return new SalError('not_found', message, '`sal runs` lists those of every directory.');
}
