import { statSync } from 'node:fs';
import { formatBytes, formatCount } from '../../base/quantities.js';
import { reportFailure } from '../../core/report.js';
import type { KnownProcess } from '../../executors/process-table.js';
import { findProcesses, signal, sweep } from '../../executors/sweep.js';
import type { TaskLimits } from '../../protocol/plan.js';
import { Halt } from '../../runs/halt.js';
import { doubled, isCutOff, type Outcome, survivorsOf, type Trouble, trouble } from '../../runs/life/outcomes.js';
import { getOccurrence } from '../../runs/store.js';
import type { WrittenRequest } from '../../workspace/written-files.js';
import type { Run } from '../run.js';
import type { Writer } from './disk-guard.js';
import { Meter } from './meter.js';
import { Pacer } from './pacer.js';

const measureEveryMs = 200;
const filesNamed = 3;

/** Keeps one attempt within its memory and disk. */
export class Resources implements Writer {
  readonly meter: Meter;
  /** The private roots that it works in. */
  readonly roots = new Set<string>();
  readonly #halt = new AbortController();
  readonly #startedAt = Date.now();
  readonly #growthWatch: Pacer | undefined;
  #excess: Promise<Trouble> | undefined;

  constructor(
    private readonly run: Run,
    private readonly attemptId: string,
    private readonly limits: TaskLimits,
    private readonly leaders: Set<KnownProcess>,
  ) {
    this.meter = new Meter(
      attemptId,
      limits.memory,
      () => this.#processes,
      (excess) => this.#stop(excess),
    );
    this.#growthWatch = limits.disk === undefined ? undefined : new Pacer(measureEveryMs, () => this.#checkGrowth());
    if (run.binding.workspace.tree_digest !== null) {
      this.roots.add(run.root.path);
    }
    run.diskGuard.add(this);
  }

  /** Aborts, with a `Halt`, when a limit is passed. */
  get signal(): AbortSignal {
    return this.#halt.signal;
  }

  /** Once the root has all that it is given: its growth counts from the first time that this is called. */
  async beginCounting(): Promise<void> {
    if (this.limits.disk !== undefined) {
      await this.run.root.noteSize();
    }
  }

  /** Once the attempt's work is over: its outcome, or the limit that it passed, which is then the real cause. */
  async end(outcome: Outcome): Promise<Outcome> {
    const { excess, survivors } = await this.meter.end();
    this.#growthWatch?.stop();
    await this.run.diskGuard.check();
    this.run.diskGuard.remove(this);
    if (survivors.length > 0) {
      return survivorsOf(survivors);
    }
    if (isCutOff(outcome)) {
      return outcome;
    }
    if (this.#growthWatch) {
      await this.#checkGrowth();
    }
    return (await this.#excess) ?? excess ?? outcome;
  }

  async written(signal: AbortSignal): Promise<number> {
    const { core, root } = this.run;
    const isOnStateDisk = statSync(root.path).dev === statSync(core.paths.state).dev;
    const roots = isOnStateDisk ? [...new Set([root.path, ...this.roots])] : [];
    return core.files.run('measureWritten', this.#writtenIn(roots), { signal });
  }

  async suspend(): Promise<() => void> {
    const pids = await findProcesses(this.#processes);
    const signalAll = (name: NodeJS.Signals) => void pids.map((pid) => signal(pid, name));
    signalAll('SIGSTOP');
    return () => signalAll('SIGCONT');
  }

  async stopForDisk(message: string, extension?: string): Promise<void> {
    const excess = { ...trouble('out_of_disk', message), extension };
    await this.#stop(excess, () => this.#freeDisk(excess));
  }

  #writtenIn(roots: string[]): WrittenRequest {
    const { core, occurrence, root } = this.run;
    const runStartedAt = getOccurrence(core, occurrence.id).started_at ?? this.#startedAt;
    return {
      roots,
      origin: root.request?.origin,
      layers: root.layers,
      attemptStartedAt: this.#startedAt,
      runStartedAt,
    };
  }

  get #processes() {
    return { marker: `SAL_ATTEMPT_ID=${this.attemptId}`, leaders: [...this.leaders], leadersAreFresh: true };
  }

  /** There is no grace, since a runaway would use it to take more. The first excess is the one that is reported. */
  #stop(excess: Trouble, thereafter = async () => excess): Promise<Trouble> {
    const killing = this.#excess ? undefined : sweep({ ...this.#processes, graceMs: 0 });
    this.#halt.abort(new Halt(excess));
    this.#excess ??= Promise.all([killing, this.meter.killStrays()])
      .then(thereafter)
      .catch((error) => {
        reportFailure(`Stopping ${this.attemptId}`, error);
        return excess;
      });
    return this.#excess;
  }

  async #checkGrowth(): Promise<void> {
    const limit = this.limits.disk as number;
    const growth = await this.run.root.growth().catch(() => 0);
    if (growth > limit) {
      const message = `Its root grew by ${formatBytes(growth)}, past the disk limit of ${formatBytes(limit)}.`;
      await this.stopForDisk(message, doubled('disk', growth));
    }
  }

  /** A failed run keeps its root, which would leave the disk full for every other. The source is never touched. */
  async #freeDisk(excess: Trouble): Promise<Trouble> {
    const undone =
      this.roots.size > 0 ? await this.run.core.files.run('undoWritten', this.#writtenIn([...this.roots])) : [];
    const more = undone.length > filesNamed ? ` and ${formatCount(undone.length - filesNamed, 'more file')}` : '';
    const remark = ` Its largest writes were undone: ${undone.slice(0, filesNamed).join(', ')}${more}.`;
    return { ...excess, message: excess.message + (undone.length > 0 ? remark : '') };
  }
}
