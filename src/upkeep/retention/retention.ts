import type { Core } from '../../core/core.js';
import { recordEvent } from '../../core/events.js';
import type { Duty, Handlers } from '../../core/handlers.js';
import { reportFailure } from '../../core/report.js';
import type { Occurrence } from '../../protocol/records.js';
import type { PruneReport, storageMethods } from '../../protocol/storage.js';
import { listSpares } from '../../workspace/spares/shelf.js';
import { discard } from './discard.js';
import { newPass, type PassOptions, prune } from './prune.js';
import { batchSize, mountedTrees, removeAll, retireAll, withReserve } from './reclaim.js';
import { pruneOwnHistories } from './records.js';
import { discarded, hasSpentRoot, privateRoot, spentRoots } from './roots.js';
import { type Policy, type Resolved, selectResolved, Tally } from './survey.js';

/** After a start or a change of settings, which leaves time to correct a slip. */
const firstPassMs = 60_000;
const longestPauseMs = 86_400_000;
/** History may pass a limit by this share, so that a pass isn't due after every run. */
const slack = 0.1;
/** A pass merges the small packs that these have brought. */
const mostNewArtifacts = 500;
/** Roots that are spent within this time go together. */
const gatherMs = 50;

/** Retires the root of each resolved occurrence, and prunes history when it outgrows a limit. */
export class Retention implements Duty {
  readonly #resolved: Occurrence[] = [];
  #history = new Tally();
  #isClearing = false;
  #lastPass: Promise<unknown> = Promise.resolve();
  #isPassDue = false;
  #timer: NodeJS.Timeout | undefined;
  #isOpen = false;

  constructor(private readonly core: Core) {
    core.readiness.onLost(() => core.readiness.mayFreeSpace && this.#dropSpares());
    core.signals.on('settings', () => this.#passAfter(firstPassMs));
    core.signals.on('occurrence', (occurrence) => {
      if (occurrence.resolved_at !== null) {
        this.#noteResolved(occurrence);
      }
    });
  }

  readonly handlers: Handlers<typeof storageMethods> = {
    'storage.prune': async ({ dry_run, max_age_ms, max_count }, call) => {
      const { core } = this;
      const usual = core.settings.requireValid().retention;
      const policy = { ...usual, maxAgeMs: max_age_ms ?? usual.maxAgeMs, maxCount: max_count ?? usual.maxCount };
      if (!dry_run && !core.readiness.mayFreeSpace) {
        throw core.readiness.refusal();
      }
      const warnings = Array.from(mountedTrees(core).values(), ({ message, hint }) => `${message} ${hint}`);
      const reply = { prune: await this.#pass(policy, { dryRun: dry_run, isAskedFor: true }), warnings };
      return dry_run ? reply : withReserve(core, () => call.commit(() => reply, { evenIfUnready: true }));
    },

    'occurrences.discard': ({ occurrence_id }, call) => discard(this.core, call, occurrence_id, this.#isOpen),
  };

  start(): void {
    this.#isOpen = true;
    this.#passAfter(firstPassMs);
    // Only the process that made a spare trusts it.
    this.#dropSpares();
    spentRoots(this.core)
      .then((roots) => removeAll(this.core, roots))
      .catch((error) => reportFailure('Removing spent roots', error));
  }

  /** Nothing is waited for: the next start removes whatever is left. */
  stop(): void {
    this.#isOpen = false;
    clearTimeout(this.#timer);
  }

  #dropSpares(): void {
    const spares = listSpares(this.core.paths).map(({ path }) => path);
    removeAll(this.core, spares).catch((error) => reportFailure('Removing spares', error));
  }

  #noteResolved(occurrence: Occurrence): void {
    this.core.holds.resolved(occurrence.root);
    this.#resolved.push(occurrence);
    if (!this.#isClearing) {
      this.#isClearing = true;
      setTimeout(() => this.#clearAll(), gatherMs);
    }
  }

  async #clearAll(): Promise<void> {
    while (this.#resolved.length > 0) {
      await this.#clear(this.#resolved.splice(0, batchSize)).catch((error) => reportFailure('Removing roots', error));
    }
    this.#isClearing = false;
  }

  async #clear(batch: Occurrence[]): Promise<void> {
    const { core } = this;
    const spent = batch.filter(hasSpentRoot);
    const rootsOf = (runs: Occurrence[]) => runs.map((occurrence) => privateRoot(core, occurrence));
    await removeAll(core, rootsOf(spent.filter(({ reason }) => reason === discarded)));
    await retireAll(core, rootsOf(spent.filter(({ reason }) => reason !== discarded)));
    const rows = batch.flatMap(
      ({ id }) => core.ledger.get<Resolved>(`${selectResolved} AND occurrences.id = ?`, id) ?? [],
    );
    const history = this.#history;
    await history.add(core, rows);
    const scheduled = batch.flatMap(({ definition_id }) => definition_id ?? []);
    if (scheduled.length > 0) {
      const cut = this.#lastPass.then(() =>
        core.readiness.ready ? pruneOwnHistories(core, newPass(false), scheduled) : undefined,
      );
      this.#lastPass = cut.catch((error) => reportFailure('Pruning', error));
    }
    const { maxCount, maxBytes } = core.settings.current.retention;
    const isOutgrown = history.count > maxCount * (1 + slack) || history.bytes > maxBytes * (1 + slack);
    if (isOutgrown || history.newArtifacts > mostNewArtifacts) {
      this.#passInBackground();
    } else if (history.oldestAt === undefined && rows.length > 0) {
      history.oldestAt = rows[0]?.resolved_at;
      this.#passAfter(Math.min(firstPassMs, this.#untilOldestExpires()));
    }
  }

  #passAfter(delayMs: number): void {
    clearTimeout(this.#timer);
    this.#timer = this.#isOpen ? setTimeout(() => this.#passInBackground(), delayMs) : undefined;
  }

  #passInBackground(): void {
    const { settings, readiness } = this.core;
    if (this.#isPassDue || !this.#isOpen || !readiness.ready) {
      return;
    }
    this.#isPassDue = true;
    const begin = () => {
      this.#isPassDue = false;
      return this.#pass(settings.current.retention, { dryRun: false, isAskedFor: false });
    };
    this.#lastPass
      .then(begin)
      .catch((error) => reportFailure('Pruning', error))
      .then(() => this.#passAfter(this.#untilOldestExpires()));
  }

  #untilOldestExpires(): number {
    const { maxAgeMs } = this.core.settings.current.retention;
    const ageMs = this.core.clock.now() - (this.#history.oldestAt ?? this.core.clock.now());
    return Math.min(Math.max(maxAgeMs - ageMs, maxAgeMs * slack, 1000), longestPauseMs);
  }

  /** One at a time. */
  #pass(policy: Policy, options: PassOptions): Promise<PruneReport> {
    const { core } = this;
    const { dryRun } = options;
    const pass = this.#lastPass.then(async () => {
      const { report, kept } = await prune(core, policy, options);
      if (!dryRun) {
        this.#history = kept;
      }
      if (!dryRun && report.occurrences.count + report.artifacts.count > 0 && core.readiness.ready) {
        await core.ledger.write(() => recordEvent(core, 'storage.pruned', {}, report));
      }
      return report;
    });
    this.#lastPass = pass.catch(() => {});
    return pass;
  }
}
