import { SalError } from '../../base/errors.js';
import { newId } from '../../base/ids.js';
import type { Core } from '../../core/core.js';
import type { Call, Handlers } from '../../core/handlers.js';
import { readPage } from '../../core/pages.js';
import { requireUnchangedScope } from '../../drafts/binding.js';
import { blankBinding } from '../../drafts/blanks.js';
import type { Occurrence } from '../../protocol/records.js';
import type { DefinitionStatus, Reserved, scheduleMethods } from '../../protocol/schedules.js';
import { ofLineage, selectOccurrences, toOccurrence } from '../../runs/store.js';
import { accepted } from '../one-shot.js';
import { occurrenceOfKey } from '../spent-keys.js';
import { damageRefusal } from './damage.js';
import {
  type DefinitionRow,
  getCurrent,
  getDefinition,
  idsWithStatus,
  type StoredDefinition,
  templateOf,
  toDefinition,
} from './definitions.js';
import { forgetDeclaration } from './lineages.js';
import { firstSight, settleTiming } from './new-timing.js';
import { listReceipts } from './receipts.js';
import { keyOf, requireVacancy, reserve } from './reservations.js';
import { pausedByRestore, revise } from './revisions.js';
import { controlDefinition, templateHandlers } from './template-handlers.js';
import { timingWarnings } from './timing-warnings.js';
import { definitionRecords, definitionView } from './views.js';

export function scheduleHandlers(core: Core): Handlers<typeof scheduleMethods> {
  return {
    ...templateHandlers(core),

    'schedules.list'({ offset }) {
      const sql = 'SELECT * FROM definitions WHERE successor_id IS NULL ORDER BY seq DESC';
      return readPage(core.ledger, { sql, offset }, (row: DefinitionRow) => definitionView(core, toDefinition(row)));
    },

    'schedules.inspect'({ definition_id }) {
      const { id, template } = getDefinition(core, definition_id);
      const records = definitionRecords(core, id);
      return { ...records, binding: template?.binding ?? blankBinding(records.definition.cwd) };
    },

    'schedules.occurrences'({ definition_id, offset }) {
      const sql = `${selectOccurrences} WHERE ${ofLineage} ORDER BY seq DESC`;
      const parameters = [getDefinition(core, definition_id).lineage_id];
      return readPage(core.ledger, { sql, parameters, offset }, toOccurrence);
    },

    'schedules.receipts': ({ definition_id, offset }) =>
      listReceipts(core, getCurrent(core, getDefinition(core, definition_id).id), offset),

    'schedules.run': ({ key = newId('run'), ...target }, call) =>
      call.commit(() => {
        const named = getDefinition(core, target.definition_id);
        const earlier = occurrenceOfKey(core, keyOf(named, key));
        if (earlier) {
          return reserved(core, named, earlier, true);
        }
        const definition = controlDefinition(core, call, target);
        if (definition.damaged.length > 0) {
          throw damageRefusal(definition);
        }
        if (definition.status === 'paused') {
          const hint = `Resume it first: \`sal schedules resume ${definition.id}\`.`;
          throw new SalError('conflict', `The schedule ${JSON.stringify(definition.name)} is paused.`, hint);
        }
        return reserveNow(core, definition, key, false);
      }),

    'schedules.test': (target, call) =>
      call.commit(() => reserveNow(core, controlDefinition(core, call, target), newId('test'), true)),

    async 'schedules.update'({ status, schedule, ...target }, call) {
      const earlier = definitionView(core, controlDefinition(core, call, target));
      const timing = () => schedule && settleTiming(core, earlier, schedule);
      const { seen, warnings } = await firstSight(core, earlier.cwd, timing());
      return call.commit(() => {
        const definition = controlDefinition(core, call, target);
        revise(core, definition, { status, seen, schedule: timing() });
        if (schedule !== undefined) {
          forgetDeclaration(core, definition.lineage_id);
        }
        return { ...definitionRecords(core, definition.id), warnings: [...timingWarnings(schedule), ...warnings] };
      });
    },

    'schedules.pause': (target, call) => setStatus(core, call, target, 'paused'),

    'schedules.resume': (target, call) => setStatus(core, call, target, 'active'),

    'schedules.cancel': (target, call) => setStatus(core, call, target, 'cancelled'),

    'schedules.resume_all': (_params, call) => call.commit(() => resumeEach(core, call, idsWithStatus(core, 'paused'))),

    'schedules.resume_restored': (_params, call) => call.commit(() => resumeEach(core, call, pausedByRestore(core))),
  };
}

/** A damaged definition stays aside, and doesn't stop the others. */
function resumeEach(core: Core, call: Call, ids: string[]): { resumed: number } {
  const whole = ids.filter((id) => getDefinition(core, id).damaged.length === 0);
  for (const definition_id of whole) {
    revise(core, controlDefinition(core, call, { definition_id }), { status: 'active' });
  }
  return { resumed: whole.length };
}

/** Asking for the status that it has changes nothing. */
function setStatus(core: Core, call: Call, target: { definition_id: string; revision?: number }, to: DefinitionStatus) {
  return call.commit(() => {
    const { id, status, revision, successor_id, damaged } = getDefinition(core, target.definition_id);
    const isSetAside = to === 'active' && damaged.length > 0;
    if (status !== to || isSetAside || successor_id !== null || revision !== (target.revision ?? revision)) {
      revise(core, controlDefinition(core, call, target), { status: to });
    }
    return definitionRecords(core, id);
  });
}

function reserveNow(core: Core, definition: StoredDefinition, key: string, isTest: boolean): Reserved {
  const { binding } = templateOf(definition);
  requireVacancy(core, definition.id);
  try {
    requireUnchangedScope(core, binding, binding.plan);
  } catch (error) {
    const { code, message, hint, details } = SalError.from(error);
    const replace = `Undo the change, or review it with \`sal schedules replace ${definition.id}\`.`;
    throw new SalError(code, message, code === 'scope_changed' ? replace : hint, details);
  }
  return reserved(core, definition, reserve(core, definition, key, { isTest }), false);
}

function reserved(core: Core, definition: StoredDefinition, occurrence: Occurrence, duplicate: boolean): Reserved {
  return { definition: definitionView(core, definition), ...accepted(core, occurrence, duplicate) };
}
