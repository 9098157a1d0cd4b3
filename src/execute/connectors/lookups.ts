import { messageOf, SalError } from '../../base/errors.js';
import type { Core } from '../../core/core.js';
import type { Duty } from '../../core/handlers.js';
import { reportFailure } from '../../core/report.js';
import { getJob } from '../../drafts/jobs.js';
import { differences } from '../../drafts/scope.js';
import { sweep } from '../../executors/sweep.js';
import { connector as connectorSchema, type Effect } from '../../protocol/effects.js';
import { effectsToLookUp, type Finding, getEffect } from '../../runs/effects.js';
import { requireNoLeftovers } from '../../runs/leftovers.js';
import { apply } from '../../runs/life/apply.js';
import { getOccurrence, requireAdmitted } from '../../runs/store.js';
import { openLog } from '../masked-log.js';
import { RunSecrets } from '../run-secrets.js';
import { type CallOutcome, ConnectorCall, type Publication } from './connector-call.js';

const lookupsAtOnce = 4;

/** Settles unknown effects by asking their connectors' lookups. It never calls a connector itself. */
export class EffectLookups implements Duty {
  readonly #running = new Map<string, { abort: AbortController; done: Promise<void> }>();
  #isOpen = false;

  constructor(private readonly core: Core) {
    core.signals.on('occurrence', ({ reason }) => {
      if (reason === 'outcome_unknown') {
        this.startDue();
      }
    });
  }

  start(): void {
    this.#isOpen = true;
    this.startDue();
  }

  /** A lookup changes nothing, so one that is cut short is simply due again at the next start. */
  async stop(): Promise<void> {
    this.#isOpen = false;
    await Promise.all(Array.from(this.#running.keys(), (id) => this.abort(id)));
  }

  startDue(): void {
    const due = this.#isOpen && this.core.readiness.ready ? effectsToLookUp(this.core, lookupsAtOnce) : [];
    for (const effect of due.filter(({ id }) => !this.#running.has(id))) {
      const abort = new AbortController();
      const done = lookUp(this.core, effect, abort.signal).then(
        () => {
          this.#running.delete(effect.id);
          if (!abort.signal.aborted) {
            this.startDue();
          }
        },
        // It stays listed as running, or it would be started again at once, and fail again.
        (error) => reportFailure(`Looking up ${effect.id}`, error),
      );
      this.#running.set(effect.id, { abort, done });
    }
  }

  async abort(effectId: string): Promise<void> {
    const running = this.#running.get(effectId);
    running?.abort.abort();
    await running?.done;
  }
}

/** Until they are dead, the connector's processes could still make the effect happen. */
export async function requireConnectorDead(core: Core, { id, occurrence_id }: Effect): Promise<void> {
  await requireNoLeftovers(core, occurrence_id);
  const graceMs = core.settings.current.killGraceMs;
  const survivors = await sweep({ marker: `SAL_EFFECT_ID=${id}`, graceMs });
  if (survivors.length > 0) {
    const message = `Processes of the connector are still alive: ${survivors.join(', ')}.`;
    throw new SalError('conflict', message, 'End them, and try again.');
  }
}

async function lookUp(core: Core, effect: Effect, signal: AbortSignal): Promise<void> {
  const finding = await runLookup(core, effect, signal).then(
    (outcome) => findingOf(effect, outcome),
    (error) => stillUnknown(effect, `could not run: ${messageOf(error).replace(/\.$/, '')}`),
  );
  await core.ledger.write(() => {
    if (!signal.aborted && getEffect(core, effect.id).looking_up) {
      apply(core, effect.occurrence_id, { type: 'effect_found', finding });
    }
  });
}

async function runLookup(core: Core, effect: Effect, signal: AbortSignal): Promise<CallOutcome> {
  const publication = publicationOf(core, effect);
  const call = new ConnectorCall(publication);
  try {
    await requireConnectorDead(core, effect);
    await call.prepare();
    publication.log.append('[sal] lookup\n');
    return await call.run('lookup', { signal, markers: { SAL_EFFECT_ID: effect.id } });
  } finally {
    publication.log.close();
    await call.cleanUp();
  }
}

function publicationOf(core: Core, effect: Effect): Publication {
  const occurrence = requireAdmitted(getOccurrence(core, effect.occurrence_id));
  const { binding } = getJob(core, occurrence.job_id);
  const { connectors } = core.settings.current;
  const { name, ...bound } = binding.connector ?? { name: effect.connector };
  const connector = connectorSchema.parse(bound);
  const changes = differences('connector', connector, connectors[name]);
  if (changes.length > 0) {
    throw new SalError('scope_changed', changes.slice(0, 4).join(' '));
  }
  const secrets = new RunSecrets(core.paths.state);
  return { core, occurrence, binding, connector, secrets, log: openLog(core, occurrence.id, secrets, false) };
}

function findingOf(effect: Effect, { code, description, lastLine }: CallOutcome): Finding {
  if (code !== 0 && code !== 1) {
    return stillUnknown(effect, description);
  }
  const detail = withLookup(effect, `found ${code === 0 ? 'it' : 'nothing'}${lastLine ? ` (${lastLine})` : ''}`);
  return { state: code === 0 ? 'happened' : 'not_happened', settled_by: 'lookup', detail };
}

function stillUnknown(effect: Effect, description: string): Finding {
  return { state: 'unknown', looking_up: false, detail: withLookup(effect, description) };
}

/** Keeps why the effect became unknown, with the word of the latest lookup alone. */
function withLookup({ detail }: Effect, description: string): string {
  const opening = ' Its lookup ';
  return `${(detail ?? '').split(opening, 1)[0]}${opening}${description}.`;
}
