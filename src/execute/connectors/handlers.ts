import { SalError } from '../../base/errors.js';
import type { Core } from '../../core/core.js';
import type { Call, Handlers } from '../../core/handlers.js';
import type { Effect, EffectRecords, effectMethods } from '../../protocol/effects.js';
import { connectorFacts } from '../../runs/connector-facts.js';
import { alreadySettled, getEffect, listEffects, recordFinding } from '../../runs/effects.js';
import { apply } from '../../runs/life/apply.js';
import { getOccurrence } from '../../runs/store.js';
import { type EffectLookups, requireConnectorDead } from './lookups.js';

export function effectHandlers(core: Core, lookups: EffectLookups): Handlers<typeof effectMethods> {
  return {
    'effects.list': ({ offset, unsettled }) => listEffects(core, offset, unsettled),

    'effects.inspect': ({ effect_id }) => recordsOf(core, getEffect(core, effect_id)),

    async 'effects.resolve'({ effect_id, happened }, call) {
      const effect = unknownEffect(core, call, effect_id);
      core.readiness.require();
      try {
        await lookups.abort(effect.id);
        await requireConnectorDead(core, effect);
        return await call.commit(() => {
          const detail = `${unknownEffect(core, call, effect_id).detail} An operator settled it.`;
          const state = happened ? 'happened' : 'not_happened';
          apply(core, effect.occurrence_id, {
            type: 'effect_found',
            finding: { state, settled_by: 'operator', detail },
          });
          return recordsOf(core, getEffect(core, effect.id));
        });
      } finally {
        lookups.startDue();
      }
    },

    'effects.lookup': ({ effect_id }, call) =>
      call.commit(() => {
        const { id, occurrence_id, connector, detail } = unknownEffect(core, call, effect_id);
        if (!connectorFacts(core, getOccurrence(core, occurrence_id))?.hasLookup) {
          const hint = `Use \`sal effects resolve ${id} --happened\` or \`--not-happened\`.`;
          throw new SalError('conflict', `The connector "${connector}" was bound with no lookup.`, hint);
        }
        core.ledger.afterCommit(() => lookups.startDue());
        return recordsOf(core, recordFinding(core, occurrence_id, { state: 'unknown', looking_up: true, detail }));
      }),
  };
}

function unknownEffect(core: Core, call: Call, id: string): Effect {
  const effect = getEffect(core, id);
  call.control(getOccurrence(core, effect.occurrence_id).session_id);
  if (effect.state === 'dispatched') {
    const hint = `Wait for it with \`sal wait ${effect.occurrence_id}\`, or cancel the run.`;
    throw new SalError('conflict', `The connector of ${effect.id} is still running.`, hint);
  }
  if (effect.state !== 'unknown') {
    throw alreadySettled(effect);
  }
  return effect;
}

function recordsOf(core: Core, effect: Effect): EffectRecords {
  return { effect, occurrence: getOccurrence(core, effect.occurrence_id) };
}
