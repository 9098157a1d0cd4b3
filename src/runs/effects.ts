import { notFound, SalError } from '../base/errors.js';
import { newId } from '../base/ids.js';
import type { Core } from '../core/core.js';
import { recordEvent } from '../core/events.js';
import { readPage } from '../core/pages.js';
import type { Effect } from '../protocol/effects.js';
import type { Page } from '../protocol/method.js';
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
export function recordFinding(core: Core, id: string, finding: Finding): Effect {
  const isUnknown = finding.state === 'unknown';
  const changed = core.ledger.run(
    `UPDATE effects
     SET state = :state, detail = :detail, looking_up = :looking_up, settled_by = :settled_by, settled_at = :settled_at
     WHERE id = :id AND settled_at IS NULL`,
    {
      id,
      state: finding.state,
      detail: finding.detail,
      looking_up: Number(isUnknown && finding.looking_up),
      settled_by: isUnknown ? null : finding.settled_by,
      settled_at: isUnknown ? null : core.clock.now(),
    },
  );
  if (changed === 0) {
    throw alreadySettled(getEffect(core, id));
  }
  return announce(core, id);
}

export function alreadySettled({ id, state, settled_by }: Effect): SalError {
  const message = `The effect ${id} is settled already: the ${settled_by} found that it ${describeState(state)}.`;
  return new SalError('conflict', message);
}

export function describeState(state: Effect['state']): string {
  return { dispatched: 'is under way', unknown: 'is unknown', happened: 'happened', not_happened: 'did not happen' }[
    state
  ];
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

/** For whatever would close an occurrence, or start its work afresh. */
export function requireSettledEffect(core: Core, occurrenceId: string): void {
  const effect = effectOf(core, occurrenceId);
  if (effect && effect.settled_at === null) {
    const message = `The effect ${effect.id} of ${occurrenceId} ${describeState(effect.state)}, and may have happened.`;
    const hint = `Settle it first: \`sal effects resolve ${effect.id} --happened\` or \`--not-happened\`.`;
    throw new SalError('conflict', message, effect.state === 'unknown' ? hint : null, { effect_id: effect.id });
  }
}

/** For a retry, which would publish the same work a second time under a new key. */
export function requireUnpublished(core: Core, occurrenceId: string): void {
  requireSettledEffect(core, occurrenceId);
  if (effectOf(core, occurrenceId)?.state === 'happened') {
    const message = `${occurrenceId} has published its result, and a retry would publish again.`;
    throw new SalError('conflict', message, 'If you want that, run its plan or schedule anew.');
  }
}

/** For whatever would take an occurrence forward again. */
export function requireNoEffect(core: Core, occurrenceId: string): void {
  requireUnpublished(core, occurrenceId);
  if (effectOf(core, occurrenceId)) {
    const message = `${occurrenceId} has had its one chance to publish.`;
    throw new SalError('conflict', message, `\`sal retry ${occurrenceId}\` runs it afresh, under a new key.`);
  }
}

function toEffect({ seq, ...row }: EffectRow): Effect {
  return { ...row, looking_up: row.looking_up === 1 };
}

function announce(core: Core, id: string): Effect {
  const effect = getEffect(core, id);
  const { occurrence_id, connector, state, detail, settled_by } = effect;
  const subject = { task_id: getOccurrence(core, occurrence_id).task_id, occurrence_id };
  recordEvent(core, `effect.${state}`, subject, { effect_id: id, connector, detail, settled_by });
  return effect;
}
