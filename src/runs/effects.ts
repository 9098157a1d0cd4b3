import { notFound, SalError } from '../base/errors.js';
import { newId } from '../base/ids.js';
import type { Core } from '../core/core.js';
import { recordRunEvent } from '../core/events.js';
import { readPage } from '../core/pages.js';
import type { Effect } from '../protocol/effects.js';
import type { Page } from '../protocol/method.js';
import { describeState } from './life/messages.js';
import { getOccurrence } from './store.js';

type EffectRow = Omit<Effect, 'looking_up'> & { seq: number; looking_up: number };

export type Finding = Pick<Effect, 'detail'> &
  (
    | { state: 'unknown'; looking_up: boolean }
    | { state: 'happened' | 'not_happened'; settled_by: NonNullable<Effect['settled_by']> }
  );

/** An occurrence has at most one effect, so a second call of its connector can't be recorded, and so can't start. */
export function dispatchEffect(core: Core, occurrenceId: string, connector: string): Effect {
  const id = newId('eff');
  const sql = `INSERT INTO effects (id, occurrence_id, connector, state, created_at) VALUES (?, ?, ?, 'dispatched', ?)`;
  core.ledger.run(sql, id, occurrenceId, connector, core.clock.now());
  return announce(core, id);
}

/** An effect is settled once. */
export function recordFinding(core: Core, occurrenceId: string, finding: Finding): Effect {
  const isUnknown = finding.state === 'unknown';
  const changed = core.ledger.run(
    `UPDATE effects
     SET state = :state, detail = :detail, looking_up = :looking_up, settled_by = :settled_by, settled_at = :settled_at
     WHERE occurrence_id = :occurrenceId AND settled_at IS NULL`,
    {
      occurrenceId,
      state: finding.state,
      detail: finding.detail,
      looking_up: Number(isUnknown && finding.looking_up),
      settled_by: isUnknown ? null : finding.settled_by,
      settled_at: isUnknown ? null : core.clock.now(),
    },
  );
  if (changed === 0) {
    throw alreadySettled(getEffect(core, occurrenceId));
  }
  return announce(core, occurrenceId);
}

export function alreadySettled({ id, state, settled_by }: Effect): SalError {
  const message = `The effect ${id} is settled already: the ${settled_by} found that it ${describeState(state)}.`;
  return new SalError('conflict', message);
}

export function effectOf({ ledger }: Core, occurrenceId: string): Effect | undefined {
  const row = ledger.get<EffectRow>('SELECT * FROM effects WHERE occurrence_id = ?', occurrenceId);
  return row && toEffect(row);
}

/** By its own id, or that of its occurrence. */
export function getEffect({ ledger }: Core, id: string): Effect {
  const row = ledger.get<EffectRow>('SELECT * FROM effects WHERE id = :id OR occurrence_id = :id', { id });
  if (!row) {
    throw notFound('effect', id, 'See `sal effects list`.');
  }
  return toEffect(row);
}

export function listEffects({ ledger }: Core, offset: number, onlyUnsettled: boolean): Page<Effect> {
  const filter = onlyUnsettled ? 'INDEXED BY effects_unsettled WHERE settled_at IS NULL' : '';
  return readPage(ledger, { sql: `SELECT * FROM effects ${filter} ORDER BY seq DESC`, offset }, toEffect);
}

/** Oldest first. */
export function effectsToLookUp({ ledger }: Core, limit: number): Effect[] {
  const sql = `SELECT * FROM effects INDEXED BY effects_unsettled
               WHERE settled_at IS NULL AND looking_up ORDER BY seq LIMIT ?`;
  return ledger.all<EffectRow>(sql, limit).map(toEffect);
}

function toEffect({ seq, ...row }: EffectRow): Effect {
  return { ...row, looking_up: row.looking_up === 1 };
}

function announce(core: Core, id: string): Effect {
  const effect = getEffect(core, id);
  const { occurrence_id, connector, state, detail, settled_by } = effect;
  const data = { effect_id: effect.id, connector, detail, settled_by };
  recordRunEvent(core, `effect.${state}`, getOccurrence(core, occurrence_id), data);
  return effect;
}
