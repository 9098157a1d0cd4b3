import type { Core } from '../core/core.js';
import { getJob } from '../drafts/jobs.js';
import { describeScopeChanges, scopeChanges } from '../drafts/scope.js';
import { getTask } from '../drafts/tasks.js';
import { hasAgentStep, type Plan } from '../protocol/plan.js';
import type { Binding } from '../protocol/records.js';
import type { Allowance } from '../runs/allowance.js';
import { allowanceOf } from '../runs/allowance.js';
import type { Claim } from '../runs/claim/claim.js';
import type { Slot } from '../runs/claim/slots.js';
import { Halt } from '../runs/halt.js';
import { cancelled } from '../runs/life/outcomes.js';
import { logDirectory } from '../runs/log-directory.js';
import { RunRoot } from '../runs/root/run-root.js';
import { type Admitted, getOccurrence } from '../runs/store.js';
import { type MaskedLog, openLog } from './masked-log.js';
import type { DiskGuard } from './resources/disk-guard.js';
import { RunSecrets } from './run-secrets.js';

/** An occurrence, for as long as this worker is taking it forward. */
export class Run {
  readonly occurrence: Admitted;
  /** Aborts, with a `Halt`, on cancellation and when the daemon can't wait any longer. */
  readonly signal: AbortSignal;
  readonly slot: Slot;
  readonly binding: Binding;
  readonly root: RunRoot;
  readonly secrets: RunSecrets;
  readonly log: MaskedLog;

  /** `root` is given if admission has just published it. */
  constructor(
    readonly core: Core,
    readonly diskGuard: DiskGuard,
    { occurrence, signal, slot, discarded }: Claim & { occurrence: Admitted },
    root?: RunRoot,
  ) {
    this.occurrence = occurrence;
    this.signal = signal;
    this.slot = slot;
    this.binding = getJob(core, occurrence.job_id).binding;
    this.root = root ?? new RunRoot(core, occurrence, this.binding, discarded);
    this.secrets = new RunSecrets(core.paths.state, logDirectory(core, occurrence.id));
    this.log = openLog(core, occurrence.id, this.secrets, hasAgentStep(this.plan));
  }

  get plan(): Plan {
    return this.binding.plan;
  }

  get isCancelled(): boolean {
    return getOccurrence(this.core, this.occurrence.id).state === 'cancelled';
  }

  allowance(): Allowance {
    return allowanceOf(this.core, this.occurrence.task_id, this.binding);
  }

  /** Comes before every grant: of an attempt, and of each command in it. */
  requireGrant(): void {
    this.core.readiness.require();
    this.signal.throwIfAborted();
    const task = getTask(this.core, this.occurrence.task_id);
    if (task.cancelled_at !== null) {
      throw new Halt(cancelled);
    }
    const changes = scopeChanges(this.binding, task.plan, this.core.settings.current);
    if (changes.length > 0) {
      throw Halt.for('scope_changed', describeScopeChanges(changes));
    }
  }
}
