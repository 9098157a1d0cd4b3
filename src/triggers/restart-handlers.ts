import type { Core } from '../core/core.js';
import type { Call, Handlers } from '../core/handlers.js';
import { requireUnchangedScope } from '../drafts/binding.js';
import type { occurrenceMethods } from '../protocol/jobs.js';
import type { RestartMethod } from '../runs/handlers/occurrences.js';
import { continueTask } from '../runs/handlers/recovery.js';
import { apply } from '../runs/life/apply.js';
import { getOccurrence } from '../runs/store.js';
import { runRecords } from '../runs/views.js';
import { reply } from './reply.js';
import { retry } from './retry.js';
import { getDefinition, templateOf } from './schedules/definitions.js';

/** The ways to take a run up again. They may need its schedule. */
export function restartHandlers(core: Core): Pick<Handlers<typeof occurrenceMethods>, RestartMethod> {
  return {
    'occurrences.continue'({ occurrence_id, revision, extend, text }, call) {
      const { task_id } = getOccurrence(core, occurrence_id);
      const records = () => runRecords(core, occurrence_id);
      if (task_id !== null) {
        return continueTask(core, call, { task_id, revision, extend, text }, records);
      }
      return call.commit(() => {
        continueReservation(core, call, occurrence_id);
        return records();
      });
    },

    'occurrences.retry': ({ occurrence_id, revision }, call) => retry(core, call, occurrence_id, revision),
    'occurrences.reply': ({ occurrence_id, text, revision }, call) => reply(core, call, occurrence_id, text, revision),
  };
}

/** A run that has no task yet is tried again at once. */
function continueReservation(core: Core, call: Call, id: string): void {
  const { session_id, definition_id } = getOccurrence(core, id);
  call.control(session_id);
  apply(core, id, { type: 'continued' });
  const { binding } = templateOf(getDefinition(core, definition_id ?? ''));
  requireUnchangedScope(core, binding, binding.plan);
}
