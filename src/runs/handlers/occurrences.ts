import type { Core } from '../../core/core.js';
import type { Call, Handlers } from '../../core/handlers.js';
import { untilNews } from '../../core/news.js';
import type { LogPage, occurrenceMethods } from '../../protocol/jobs.js';
import type { Progress } from '../../protocol/records.js';
import { attemptsOf, isMidAttempt } from '../attempts.js';
import { cancelOccurrence } from '../cancel.js';
import type { Claims } from '../claim/claims.js';
import { controlRun } from '../control-run.js';
import { effectOf } from '../effects.js';
import { failureDetails } from '../life/failure-details.js';
import { isStuck } from '../life/states.js';
import { logChunk } from '../log-directory.js';
import { getOccurrence } from '../store.js';
import { runRecords } from '../views.js';
import { acceptReviewed } from './recovery.js';

export type RestartMethod = 'occurrences.continue' | 'occurrences.retry' | 'occurrences.reply';

export function occurrenceHandlers(
  core: Core,
  claims: Claims,
): Omit<Handlers<typeof occurrenceMethods>, RestartMethod> {
  /** A step that waits for another run lends it its slot. */
  const follow = <T>(call: Call, id: string, ms: number, read: () => T, isNews: (value: T) => boolean) =>
    claims.lending(ms > 0 ? call.inside : undefined, id, () => watch(core, call, id, ms, read, isNews));

  return {
    'occurrences.inspect'({ occurrence_id }) {
      const records = runRecords(core, occurrence_id);
      return { ...records, occurrence: claims.explain(records.occurrence) };
    },

    'occurrences.failure': ({ occurrence_id }) => ({
      failure: failureDetails(core, getOccurrence(core, occurrence_id)) ?? null,
    }),

    async 'occurrences.wait'({ occurrence_id, wait_ms }, call) {
      const read = () => hasStopped(core, occurrence_id);
      const stopped = await follow(call, occurrence_id, wait_ms, read, Boolean);
      return { ...runRecords(core, occurrence_id), stopped };
    },

    'occurrences.log'({ occurrence_id, offset, tail, raw, attempts_seen, wait_ms }, call) {
      const hasNews = (page: LogPage) => page.done || page.data !== '' || page.attempts.length > attempts_seen;
      return follow(call, occurrence_id, wait_ms, () => logPage(core, occurrence_id, offset, tail, raw), hasNews);
    },

    'occurrences.accept': ({ occurrence_id, reason, revision }, call) =>
      acceptReviewed(core, call, occurrence_id, reason, revision),

    'occurrences.cancel': ({ occurrence_id, revision }, call) =>
      call.commit(() => {
        const occurrence = getOccurrence(core, occurrence_id);
        controlRun(core, call, occurrence, revision);
        cancelOccurrence(core, occurrence);
        return runRecords(core, occurrence_id);
      }),
  };
}

/** Whether nothing more will happen to it until a person steps in. */
function hasStopped(core: Core, id: string): boolean {
  const { state, reason, resolved_at } = getOccurrence(core, id);
  if (reason === 'outcome_unknown') {
    return !effectOf(core, id)?.looking_up;
  }
  return resolved_at !== null || (isStuck({ state, reason }) && !(state === 'waiting' && isMidAttempt(core, id)));
}

function logPage(core: Core, id: string, from: number, tail?: number, raw = false): LogPage {
  const stopped = hasStopped(core, id);
  const { chunk, isRaw } = logChunk(core, id, { offset: from, tail, raw });
  const isAtEnd = chunk.data === '';
  const attempts = isRaw
    ? []
    : attemptsOf(core, id).filter(({ log_offset }) => log_offset <= chunk.next_offset || isAtEnd);
  return { ...chunk, attempts, done: stopped && isAtEnd };
}

/** Waits for news of an occurrence, and passes on its progress. */
async function watch<T>(core: Core, call: Call, id: string, ms: number, read: () => T, isNews: (value: T) => boolean) {
  const relay = (about: string, progress: Progress) => about === id && call.progress(progress);
  core.signals.on('progress', relay);
  try {
    return await untilNews(core, id, { ms, signal: call.signal }, read, isNews);
  } finally {
    core.signals.off('progress', relay);
  }
}
