import { existsSync } from 'node:fs';
import type { Core } from '../../core/core.js';
import { writeFiles } from '../../core/required-files.js';
import { originOf } from '../../drafts/binding.js';
import { getJob } from '../../drafts/jobs.js';
import { secretsOf } from '../../drafts/prove-scope.js';
import type { Binding, Occurrence, Progress, RunResult } from '../../protocol/records.js';
import { retiredSecrets } from '../../storage/given-secrets.js';
import { presentSecrets } from '../../storage/secrets-file.js';
import type { RootRequest } from '../../workspace/root-view.js';
import { attemptsOf } from '../attempts.js';
import { blockingAs, Halt } from '../halt.js';
import { logDirectory } from '../log-directory.js';
import { type RootRecord, recordRoot, rootRecordOf } from '../store.js';

const freshMs = 250;

/** The directory that an occurrence runs in, and what is known of its content. */
export class RunRoot {
  readonly path: string;
  readonly #record: RootRecord;
  /** When something may first have changed it since it was last synced. */
  #changedSince: number | undefined;

  constructor(
    private readonly core: Core,
    private readonly occurrence: Occurrence,
    private readonly binding: Binding,
  ) {
    this.path = occurrence.root;
    this.#record = rootRecordOf(core, occurrence.id);
  }

  get result(): RunResult | null {
    return this.#record.result;
  }

  /** Whether a root was published for this occurrence, and is still there. */
  get exists(): boolean {
    return this.#record.digest !== null && existsSync(this.path);
  }

  /** Provisions the root, or checks that it is as the last attempt left it. */
  async prepare(onProgress: (progress: Progress) => void): Promise<void> {
    const origin = originOf(this.binding);
    const recorded = this.#record.digest;
    if (!origin) {
      this.#record.digest = 'in-place';
    } else if (recorded === null) {
      const provisioned = writeFiles(this.core, 'provision', { origin, root: this.path }, { onProgress });
      this.#record.digest = await blockingAs('provisioning', provisioned);
    } else if (recorded === 'adopt' || !this.#isJustPublished()) {
      const request = { root: this.path, changedSince: recorded === 'adopt' ? 0 : undefined };
      const present = await blockingAs('root_changed', writeFiles(this.core, 'settleRoot', request));
      if (recorded !== 'adopt' && present !== recorded) {
        throw Halt.blocked('root_changed', `${this.path} has changed since its last attempt settled.`);
      }
      this.#record.digest = present;
    }
  }

  /** Call before anything but a check runs in the root. `since` is when the writing may have begun. */
  willChange(since = Date.now()): void {
    this.#changedSince ??= since;
    this.#record.result = null;
  }

  /** Syncs the changes and takes the digest. */
  async settle(): Promise<void> {
    if (this.#changedSince !== undefined && this.binding.workspace.tree_digest !== null) {
      const request = { root: this.path, changedSince: this.#changedSince };
      this.#record.digest = await blockingAs('result_unsaved', writeFiles(this.core, 'settleRoot', request));
    }
    this.#changedSince = undefined;
  }

  /** Settles, and saves the changed files as the result that checks will be run on. */
  async freeze(): Promise<RunResult> {
    if (this.#record.result) {
      return this.#record.result;
    }
    const frozen = await blockingAs('result_unsaved', this.#freeze());
    this.#changedSince = undefined;
    return Object.assign(this.#record, frozen).result;
  }

  /** After a check that began at `changedSince`: the files of the result that it rewrote. */
  async audit(changedSince: number): Promise<string[]> {
    const state = this.request;
    if (!state) {
      return [];
    }
    const request = { ...state, changedSince, result: this.#record.result?.artifact ?? null };
    const audit = await blockingAs('result_unsaved', writeFiles(this.core, 'auditRoot', request));
    this.#record.checkOutputs = audit.checkOutputs;
    // What a check writes among sealed files is no step's doing, but it must not cover up a change that was.
    if (this.result?.protected_changes.length === 0) {
      this.#record.seal = audit.seal;
    }
    // A root that no longer holds its result keeps its old digest, so that only `continue` can go on from it.
    if (audit.rewritten.length === 0) {
      this.#record.digest = audit.digest;
    }
    return audit.rewritten;
  }

  /** After `setup`. */
  async seal(): Promise<void> {
    const { request } = this;
    if (request?.patterns.protect.length) {
      this.#record.seal = await blockingAs('result_unsaved', writeFiles(this.core, 'sealRoot', request));
    }
  }

  /** Before a round of checks, so that nothing which an earlier round wrote can help it pass. */
  async clearCheckOutputs(): Promise<void> {
    const { checkOutputs } = this.#record;
    if (Object.keys(checkOutputs).length > 0) {
      const clearing = writeFiles(this.core, 'clearCheckOutputs', { root: this.path, checkOutputs });
      this.#record.digest = await blockingAs('result_unsaved', clearing);
      this.#record.checkOutputs = {};
    }
  }

  /** Inside a write. */
  record(): void {
    recordRoot(this.core, this.occurrence.id, this.#record);
  }

  /** A schedule publishes the root and then makes the job. Scanning that root again at once would only delay it. */
  #isJustPublished(): boolean {
    const { core, occurrence } = this;
    if (!occurrence.definition_id || !occurrence.job_id || attemptsOf(core, occurrence.id).length > 0) {
      return false;
    }
    const ageMs = core.clock.now() - getJob(core, occurrence.job_id).created_at;
    return ageMs >= 0 && ageMs < Math.min(freshMs, performance.now());
  }

  async #freeze(): Promise<{ digest?: string; result: RunResult }> {
    const state = this.request;
    if (state) {
      const secrets = presentSecrets(this.core.paths.state, secretsOf(this.binding.plan, this.binding));
      const retired = retiredSecrets(logDirectory(this.core, this.occurrence.id), secrets);
      const { checkOutputs, seal } = this.#record;
      const limits = this.core.settings.current.workspace;
      return writeFiles(this.core, 'freezeResult', { ...state, checkOutputs, seal, secrets, retired, limits });
    }
    const request = { root: this.path, patterns: this.binding.plan.deliverables };
    const deliverables = request.patterns.length > 0 ? await this.core.files.run('findDeliverables', request) : [];
    return {
      result: { tree_digest: null, artifact: null, changed: 0, changes: [], deliverables, protected_changes: [] },
    };
  }

  /** Undefined for work in the source itself, which has no capture to be compared with. */
  get request(): RootRequest | undefined {
    const origin = originOf(this.binding);
    const { deliverables, protect, only } = this.binding.plan;
    return (
      origin && { root: this.path, origin, patterns: { deliverables, protect, only }, changedSince: this.#changedSince }
    );
  }
}
