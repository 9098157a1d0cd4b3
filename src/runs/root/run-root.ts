import { existsSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import type { Core } from '../../core/core.js';
import { writeFiles } from '../../core/required-files.js';
import { originOf } from '../../drafts/binding.js';
import { layerPathsOf } from '../../protocol/plan.js';
import type { Binding, Occurrence, RunResult } from '../../protocol/records.js';
import type { Origin } from '../../workspace/captured.js';
import type { CleanRequest } from '../../workspace/clean-root.js';
import type { FileOptions } from '../../workspace/file-threads.js';
import type { Layer } from '../../workspace/layers.js';
import type { Operations } from '../../workspace/operations.js';
import type { StagedRoot } from '../../workspace/provision.js';
import type { RootRequest } from '../../workspace/root-view.js';
import { attemptsOf } from '../attempts.js';
import { blockingAs, Halt } from '../halt.js';
import { keepOutputs } from './outputs.js';
import { type RootRecord, recordFirstBytes, recordRoot, rootRecordOf } from './record.js';
import { secretValuesOf } from './secret-values.js';
import { recordLayer, storedLayers } from './stored-layers.js';

/** For work on files whose progress those who follow the run should see. */
export function watching(core: Core, { id }: Occurrence, signal: AbortSignal): FileOptions {
  return { signal, onProgress: (progress) => core.signals.emit('progress', id, progress) };
}

/** The directory that an occurrence runs in, and what is known of its content. */
export class RunRoot {
  readonly path: string;
  readonly #record: RootRecord;
  /** When something may first have changed it since it was last synced. */
  #changedSince: number | undefined;
  #preparation: 'none' | 'made' | 'found' = 'none';

  constructor(
    private readonly core: Core,
    private readonly occurrence: Occurrence,
    private readonly binding: Binding,
    /** Saving goes on through a cancellation, and stops only if the root is given up. */
    private readonly discarded?: AbortSignal,
  ) {
    this.path = occurrence.root;
    this.#record = rootRecordOf(core, occurrence.id);
  }

  get result(): RunResult | null {
    return this.#record.result;
  }

  get layers(): Layer[] {
    return this.#record.layers;
  }

  /** Whether a root was published for this occurrence, and is still there. */
  get exists(): boolean {
    return this.#record.state.kind !== 'unmade' && existsSync(this.path);
  }

  /** Provisions the root, or checks that it is as the last attempt left it. Only the first call does anything. */
  async prepare(signal: AbortSignal, staged?: StagedRoot): Promise<void> {
    if (this.#preparation !== 'none') {
      return;
    }
    const origin = originOf(this.binding);
    const { state } = this.#record;
    const options = watching(this.core, this.occurrence, signal);
    if (!origin) {
      this.#record.state = { kind: 'in-place' };
    } else if (state.kind === 'unmade') {
      const { digest, layers } = await blockingAs('provisioning', this.#provision(origin, staged, options));
      this.#record.layers = layers;
      this.#settledAt(digest);
    } else {
      const request = { root: this.path, changedSince: state.kind === 'adopt' ? 0 : undefined };
      const present = await blockingAs('root_changed', writeFiles(this.core, 'settleRoot', request, { signal }));
      if (state.kind === 'settled' && present !== state.digest) {
        throw Halt.for('root_changed', `${this.path} has changed since its last attempt settled.`);
      }
      this.#settledAt(present);
    }
    this.#preparation = origin && state.kind === 'unmade' ? 'made' : 'found';
  }

  /** Takes back a root that `prepare` has published, and in which nothing has run. */
  async removeIfMade(): Promise<void> {
    if (this.#preparation === 'made') {
      await this.core.files.run('remove', { path: this.path });
    }
  }

  /** Gives the root those of `layers` that it was not provisioned with. */
  async lay(layers: Layer[], signal: AbortSignal): Promise<void> {
    const missing = layers.filter((layer) => !this.#record.layers.some((laid) => isDeepStrictEqual(laid, layer)));
    if (missing.length > 0) {
      this.willChange();
      await blockingAs(
        'provisioning',
        writeFiles(this.core, 'layOver', { root: this.path, layers: missing }, { signal }),
      );
      this.#record.layers = layers;
    }
  }

  /**
   * Gives a reply's root the result that it starts from. Its `setup` sees that result without the forbidden changes,
   * and may write over the others, so the whole is laid again afterwards.
   */
  async layStart(signal: AbortSignal, part?: Pick<CleanRequest, 'withoutGuarded'>): Promise<void> {
    const start = this.#start(part);
    if (start) {
      await blockingAs('provisioning', writeFiles(this.core, 'layResult', start, { signal }));
    }
  }

  /** Freezes one path of this root, or of the clean one at `root`. It is held until the run is resolved. */
  async storeLayer(path: string, root = this.path) {
    const secrets = secretValuesOf(this.core, this.occurrence.id, this.binding);
    const stored = await this.#save('storeLayer', { root, path, ...secrets });
    this.core.holds.keepResult(this.path, stored.layer.artifact);
    this.core.holds.recorded(stored);
    return stored;
  }

  /** Saves what a schedule's next run is to get, should this one succeed. */
  async keepCarried(): Promise<void> {
    const { core, occurrence, binding } = this;
    for (const path of (occurrence.definition_id && binding.plan.carry) || []) {
      const { layer } = await this.storeLayer(path);
      await core.ledger.write(() => recordLayer(core, { kind: 'left', owner: occurrence.id }, layer));
    }
  }

  /** Notes the size that growth is counted from. Only the first call for a run does anything. */
  async noteSize(): Promise<void> {
    if (this.#record.firstBytes === undefined) {
      const bytes = await this.#measure();
      // At once: measured again after a crash, it would include what the interrupted attempt wrote.
      await this.core.ledger.write(() => recordFirstBytes(this.core, this.occurrence.id, bytes));
      this.#record.firstBytes = bytes;
    }
  }

  /** The bytes that it takes beyond the size that was noted. */
  async growth(): Promise<number> {
    const { firstBytes } = this.#record;
    return firstBytes === undefined ? 0 : (await this.#measure()) - firstBytes;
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
      this.#settledAt(await this.#save('settleRoot', request));
    }
    this.#changedSince = undefined;
  }

  /** Settles, and saves the changed files as the result that checks will be run on. */
  async freeze(): Promise<RunResult> {
    if (this.#record.result) {
      return this.#record.result;
    }
    const { digest, ...frozen } = await blockingAs('result_unsaved', this.#freeze());
    this.#changedSince = undefined;
    if (digest !== undefined) {
      this.#settledAt(digest);
    }
    return Object.assign(this.#record, frozen).result;
  }

  /** After a check that began at `changedSince`: the files of the result that it rewrote. */
  async audit(changedSince: number): Promise<string[]> {
    const state = this.request;
    if (!state) {
      return [];
    }
    const request = { ...state, changedSince, result: this.#record.result?.artifact ?? null };
    const audit = await this.#save('auditRoot', request);
    this.#record.checkOutputs = audit.checkOutputs;
    // What a check writes among sealed files is no step's doing, but it must not cover up a change that was.
    if (this.result?.protected_changes.length === 0) {
      this.#record.seal = audit.seal;
    }
    // A root that no longer holds its result keeps its old digest, so that only `continue` can go on from it.
    if (audit.rewritten.length === 0) {
      this.#settledAt(audit.digest);
    }
    return audit.rewritten;
  }

  /** After `setup`: records what it left, against which later changes to guarded and ignored files are found. */
  async seal(): Promise<void> {
    const { request } = this;
    if (request && (request.patterns.protect.length > 0 || this.binding.plan.setup !== undefined)) {
      const { layers } = this.#record;
      Object.assign(this.#record, await this.#save('sealRoot', { ...request, layers, owner: this.occurrence.id }));
    }
  }

  /** Before a round of checks, so that nothing which an earlier round wrote can help it pass. */
  async clearCheckOutputs(): Promise<void> {
    const { checkOutputs } = this.#record;
    if (Object.keys(checkOutputs).length > 0) {
      await this.keepOutputs();
      this.#settledAt(await this.#save('clearCheckOutputs', { root: this.path, checkOutputs }));
      this.#record.checkOutputs = {};
    }
  }

  /** Adds to the run's outputs from this root, or from the clean one at `root`. */
  keepOutputs(root?: string): Promise<void> {
    const { core, occurrence, binding } = this;
    return keepOutputs({ core, occurrence, binding }, { root, signal: this.discarded });
  }

  /** Inside a write. */
  record(): void {
    recordRoot(this.core, this.occurrence.id, this.#record);
  }

  async #provision(origin: Origin, staged: StagedRoot | undefined, options: FileOptions) {
    const layerPaths = layerPathsOf(this.binding.plan);
    const layers = layerPaths.length > 0 ? await storedLayers(this.core, this.occurrence, this.binding) : [];
    const start = this.#start({ withoutGuarded: this.binding.plan.setup !== undefined });
    const request = { origin, root: this.path, staged, layers, layerPaths, start };
    return writeFiles(this.core, 'provision', request, options);
  }

  #start(part?: Pick<CleanRequest, 'withoutGuarded'>): CleanRequest | undefined {
    const start = this.binding.reply?.start;
    const request = start && this.request;
    return request && start && { ...request, ...start, ...part, changedSince: undefined };
  }

  async #measure(): Promise<number> {
    return (await this.core.files.run('measure', { paths: [this.path], without: this.core.paths.state }))[0] ?? 0;
  }

  #isInSetup(): boolean {
    const { core, occurrence, binding } = this;
    return (
      binding.plan.setup !== undefined &&
      attemptsOf(core, occurrence.id).every(({ kind, state }) => kind === 'setup' && state !== 'completed')
    );
  }

  #settledAt(digest: string): void {
    this.#record.state = { kind: 'settled', digest };
  }

  #save<Name extends keyof Operations>(name: Name, input: Parameters<Operations[Name]>[1]) {
    return blockingAs('result_unsaved', writeFiles(this.core, name, input, { signal: this.discarded }));
  }

  async #freeze(): Promise<{ digest?: string; result: RunResult }> {
    const state = this.request;
    if (state) {
      const secrets = secretValuesOf(this.core, this.occurrence.id, this.binding);
      const { checkOutputs, seal, baseline, layers } = this.#record;
      const known = { checkOutputs, seal, baseline, layers, isInSetup: this.#isInSetup() };
      const limits = this.core.settings.current.workspace;
      return this.#save('freezeResult', { ...state, ...known, ...secrets, limits });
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
    const layered = layerPathsOf(this.binding.plan);
    return (
      origin && {
        root: this.path,
        origin,
        patterns: { deliverables, protect, only, layered },
        changedSince: this.#changedSince,
      }
    );
  }
}
