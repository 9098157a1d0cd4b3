import { setTimeout as delay } from 'node:timers/promises';
import { crashPoint } from '../base/crash-points.js';
import type { Core } from '../core/core.js';
import type { Duty } from '../core/handlers.js';
import { reportFailure } from '../core/report.js';
import { stayAwakeFor } from '../executors/stay-awake.js';
import type { Occurrence } from '../protocol/records.js';
import { admit, type Templates } from '../runs/claim/admit.js';
import type { Claim } from '../runs/claim/claim.js';
import { Claims } from '../runs/claim/claims.js';
import type { Slot } from '../runs/claim/slots.js';
import { drainCancelled, drainInterrupted } from '../runs/drain.js';
import { Halt, orStop } from '../runs/halt.js';
import { apply } from '../runs/life/apply.js';
import { cancelled } from '../runs/life/outcomes.js';
import { awaitsDrain } from '../runs/life/states.js';
import { recoverRuns } from '../runs/recover.js';
import { getOccurrence, isAdmitted, unresolvedIn } from '../runs/store.js';
import { drive } from './drive.js';
import { DiskGuard } from './resources/disk-guard.js';
import { Run } from './run.js';

/** How long the start waits for interrupted runs to be closed, so that their schedules find nothing in the way. */
const closingMs = 5000;

/** A run that this worker is driving or draining. */
interface Active {
  /** As of its last committed change. */
  occurrence: Occurrence;
  /** A run that is being drained has none. */
  slot?: Slot;
  halt: AbortController;
  discard: AbortController;
  done?: Promise<void>;
}

/** Takes runs forward as they get slots, and carries out cancellations. It acts only on committed changes. */
export class Runner implements Duty {
  readonly claims: Claims;
  readonly #active = new Map<string, Active>();
  readonly #diskGuard: DiskGuard;
  #isOpen = false;

  constructor(
    private readonly core: Core,
    private readonly templates: Templates,
  ) {
    this.#diskGuard = new DiskGuard(core);
    this.claims = new Claims(core, { mayClaim: () => this.#mayGrant, start: (id, slot) => this.#start(id, slot) });
    core.signals.on('occurrence', (occurrence) => this.#changed(occurrence));
    core.readiness.onLost((reason) => this.#interrupt(`The daemon lost readiness: ${reason}.`));
  }

  get activeCount(): number {
    return this.#active.size;
  }

  async start(): Promise<void> {
    await recoverRuns(this.core);
    this.#isOpen = true;
    this.claims.load();
    for (const occurrence of unresolvedIn(this.core, 'cancelled')) {
      void this.#drainIfDue(occurrence);
    }
    const closing = unresolvedIn(this.core, 'failed').map((occurrence) => this.#drainIfDue(occurrence));
    await Promise.race([Promise.all(closing), delay(closingMs, undefined, { ref: false })]);
  }

  async stop(graceMs: number): Promise<void> {
    this.#isOpen = false;
    const message = 'The daemon was stopped during this attempt, which may have done part of its work.';
    const deadline = setTimeout(() => this.#interrupt(message), graceMs);
    // A run that waits for a person would only use up the grace, and one whose root is being made loses nothing.
    this.#interrupt(message, (occurrence) => occurrence.state !== 'running' && !awaitsDrain(occurrence));
    await Promise.all(Array.from(this.#active.values(), (active) => active.done));
    clearTimeout(deadline);
  }

  get #mayGrant(): boolean {
    return this.#isOpen && this.core.readiness.ready;
  }

  #changed(occurrence: Occurrence): void {
    if (occurrence.state === 'reserved' || (occurrence.state === 'cancelled' && awaitsDrain(occurrence))) {
      crashPoint(occurrence.state === 'reserved' ? 'reservation-committed' : 'cancel-committed');
    }
    const active = this.#active.get(occurrence.id);
    if (!active) {
      this.claims.follow(occurrence);
      this.#drainIfDue(occurrence);
      return;
    }
    active.occurrence = occurrence;
    if (occurrence.state === 'cancelled' && active.slot) {
      active.halt.abort(new Halt(cancelled));
    }
    if (occurrence.reason === 'discarded') {
      active.discard.abort(new Halt(cancelled));
    }
  }

  #start(id: string, slot: Slot): void {
    this.#track(getOccurrence(this.core, id), slot, async (claim) => {
      // A run that can't even be set up is blocked, or it would be started again and again.
      const stop = await orStop(this.core, id, this.#takeForward({ ...claim, slot }));
      if (stop) {
        await this.core.ledger.write(() => apply(this.core, id, { type: 'halted', stop }));
      }
    });
  }

  async #takeForward(claim: Claim): Promise<undefined> {
    const { core } = this;
    const root = isAdmitted(claim.occurrence) ? undefined : await admit(core, claim, this.templates);
    const occurrence = this.#active.get(claim.occurrence.id)?.occurrence ?? claim.occurrence;
    if (occurrence.state === 'queued' && isAdmitted(occurrence)) {
      await drive(new Run(core, this.#diskGuard, { ...claim, occurrence }, root), () => this.#mayGrant);
    }
  }

  #drainIfDue(occurrence: Occurrence): Promise<void> | undefined {
    if (this.#mayGrant && awaitsDrain(occurrence)) {
      const drain = occurrence.state === 'cancelled' ? drainCancelled : drainInterrupted;
      return this.#track(occurrence, undefined, (claim) => drain(this.core, claim));
    }
    return undefined;
  }

  #track(occurrence: Occurrence, slot: Slot | undefined, work: (claim: Omit<Claim, 'slot'>) => Promise<void>) {
    const active: Active = { occurrence, slot, halt: new AbortController(), discard: new AbortController() };
    if (occurrence.reason === 'discarded') {
      active.discard.abort(new Halt(cancelled));
    }
    this.#active.set(occurrence.id, active);
    const began = performance.now();
    active.done = work({ occurrence, signal: active.halt.signal, discarded: active.discard.signal })
      .catch((error) => reportFailure(`Settling ${occurrence.id}`, error))
      .then(() => this.#letGo(active, active.occurrence !== occurrence, performance.now() - began))
      .catch((error) => reportFailure(`Releasing ${occurrence.id}`, error));
    stayAwakeFor(active.done);
    return active.done;
  }

  #letGo({ occurrence, slot }: Active, hasMoved: boolean, tookMs: number): void {
    this.#active.delete(occurrence.id);
    // A drain that has failed would fail again, so it waits for the next start or the next word of an operator.
    if (slot || hasMoved) {
      this.#drainIfDue(occurrence);
    }
    if (slot) {
      this.claims.release(occurrence, slot, { hasMoved, tookMs });
    } else {
      this.claims.follow(occurrence);
    }
  }

  #interrupt(message: string, isChosen = (_occurrence: Occurrence) => true): void {
    for (const { halt } of [...this.#active.values()].filter(({ occurrence }) => isChosen(occurrence))) {
      halt.abort(Halt.for('interrupted', message));
    }
  }
}
