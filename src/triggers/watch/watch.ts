import { statSync } from 'node:fs';
import { relative } from 'node:path';
import { type FSWatcher, watch } from 'chokidar';
import { messageOf, SalError } from '../../base/errors.js';
import type { Core } from '../../core/core.js';
import { raiseAttention, settleAttention } from '../../core/inbox/items.js';
import { reportFailure } from '../../core/report.js';
import type { Schedule } from '../../protocol/schedules.js';
import { watchFilter } from '../../workspace/watched-files.js';
import { getDefinition, type StoredDefinition } from '../schedules/definitions.js';
import { account } from './account.js';
import type { Memory } from './judge.js';

export type WatchTiming = Extract<Schedule, { kind: 'watch' }>;

/**
 * How often a watch that has failed, or whose directory has been replaced, is started again. Each start looks at the
 * files too, so one that can't be kept up still runs, only later.
 */
const mendEveryMs = 30_000;

/**
 * Watches one schedule's files. An event only says when to look: what has changed is found by comparing a listing with
 * the one in the ledger, so neither a lost event nor a restart loses a change.
 */
export class Watch {
  #watcher: FSWatcher | undefined;
  #quiet: NodeJS.Timeout | undefined;
  readonly #mending = setInterval(() => this.#mend(), mendEveryMs);
  #hasFailed = false;
  /** Of the directory that is watched. */
  #identity = '';
  #looking: Promise<void> = Promise.resolve();
  #memory: Memory = { known: new Set(), written: new Set() };
  #isClosed = false;

  constructor(
    private readonly core: Core,
    private readonly definition: StoredDefinition,
    private readonly directory: string,
    private readonly timing: WatchTiming,
  ) {
    this.#start();
  }

  /** Looks at the files once they have been quiet. */
  poke(afterMs = this.timing.quiet_ms): void {
    clearTimeout(this.#quiet);
    const look = () => {
      this.#looking = this.#looking
        .then(() => this.#look())
        // A directory that went away in the middle of the listing is only one more change.
        .catch((error) => (SalError.from(error).details?.unsteady ? this.poke() : this.#fail(error)));
    };
    this.#quiet = this.#isClosed ? undefined : setTimeout(look, afterMs);
  }

  close(): void {
    this.#isClosed = true;
    clearTimeout(this.#quiet);
    clearInterval(this.#mending);
    void this.#watcher?.close();
  }

  #start(): void {
    const { core, directory } = this;
    const isWatched = watchFilter(this.timing.globs);
    void this.#watcher?.close();
    this.#hasFailed = false;
    this.#identity = identityOf(directory);
    this.#watcher = watch(directory, {
      ignoreInitial: true,
      followSymlinks: false,
      // Where chokidar has no status yet, the path may be a directory's.
      ignored: (path, stats) =>
        path === core.paths.state ||
        (path !== directory && !isWatched(relative(directory, path), stats?.isDirectory() ?? true)),
    })
      .on('all', () => this.poke())
      .on('ready', () => this.poke())
      .on('error', (error) => this.#fail(error));
  }

  #mend(): void {
    if (this.#hasFailed || identityOf(this.directory) !== this.#identity) {
      this.#start();
    }
  }

  async #look(): Promise<void> {
    const { core, directory, timing } = this;
    if (!this.#isClosed && identityOf(directory) !== this.#identity) {
      this.#start();
    }
    const at = core.clock.now();
    const look = await core.files.run('listWatched', { directory, globs: timing.globs });
    const now = core.clock.now();
    const newest = look.files.reduce((time, { ctimeMs }) => (ctimeMs <= now + 1 ? Math.max(time, ctimeMs) : time), 0);
    if (newest + timing.quiet_ms > at) {
      this.poke(Math.max(0, newest + timing.quiet_ms - now));
      return;
    }
    this.#memory = await core.ledger.write(() => {
      const definition = getDefinition(core, this.definition.id);
      if (!this.#hasFailed) {
        settleAttention(core, `watch:${definition.lineage_id}`);
      }
      const isCurrent = !this.#isClosed && JSON.stringify(definition.schedule) === JSON.stringify(timing);
      return isCurrent && definition.status !== 'cancelled'
        ? account(core, definition, this.#memory, { ...look, at })
        : this.#memory;
    });
  }

  #fail(error: unknown): void {
    const { core, directory } = this;
    const { id, lineage_id, name, session_id } = this.definition;
    if (this.#isClosed || this.#hasFailed || !core.readiness.ready) {
      return;
    }
    this.#hasFailed = true;
    const raise = () =>
      raiseAttention(core, {
        source_key: `watch:${lineage_id}`,
        kind: 'timing',
        needs_action: true,
        session_id,
        definition_id: id,
        title: `${name}: its files can't be watched`,
        detail: `Watching ${directory} failed: ${messageOf(error)} It is tried again every 30 seconds.`,
        commands: [`sal schedules inspect ${id}`],
        evidence: directory,
      });
    core.ledger.write(raise).catch((failure) => reportFailure(`Watching ${directory}`, failure));
  }
}

/** The system watches an inode, and not a name. Empty for a directory that can't be reached. */
function identityOf(directory: string): string {
  try {
    const { dev, ino, birthtimeMs } = statSync(directory);
    return `${dev} ${ino} ${birthtimeMs}`;
  } catch {
    return '';
  }
}
