import { SalError } from '../base/errors.js';
import { formatBytes, formatCount } from '../base/quantities.js';
import type { StatePaths } from '../base/state-paths.js';
import { freeBytes } from '../storage/durable.js';
import { type Entry, totalBytes } from './entries.js';
import { dropSpares } from './spares/shelf.js';

export interface SizeLimits {
  maxBytes: number;
  maxFiles: number;
}

/** How long a scan goes on past a limit, only to learn which directories are largest. */
const surveyMs = 1000;
const blockBytes = 4096;
const leaveOut = 'Leave large directories out with `workspace.exclude` in the plan, or in .salignore';

/** Counts a tree as it is scanned, and refuses one that is too large. */
export class SizeBudget {
  readonly #seen: Entry[] = [];
  #bytes = 0;
  #refuseAt: number | undefined;

  constructor(
    private readonly what: string,
    private readonly limits: SizeLimits,
  ) {}

  get count(): number {
    return this.#seen.length;
  }

  add(entry: Entry): void {
    this.#seen.push(entry);
    this.#bytes += entry.size;
    if (this.#bytes > this.limits.maxBytes || this.count > this.limits.maxFiles) {
      this.#refuseAt ??= performance.now() + surveyMs;
      if (performance.now() > this.#refuseAt) {
        this.requireWithinLimits();
      }
    }
  }

  requireWithinLimits(): void {
    if (this.#refuseAt === undefined) {
      return;
    }
    const { maxBytes, maxFiles } = this.limits;
    const [limit, setting, measure] =
      this.#bytes > maxBytes
        ? ([formatBytes(maxBytes), 'maxBytes', 'bytes'] as const)
        : ([formatCount(maxFiles, 'file'), 'maxFiles', 'files'] as const);
    const message = `${this.what} holds more than the limit of ${limit}. ${largest(this.#seen, measure)}`;
    throw new SalError('too_large', message, `${leaveOut}, or run \`sal config set workspace.${setting} N\`.`);
  }
}

/** Refuses entries that are past the limits of a workspace. `what` begins the sentence that says so. */
export function requireWithinLimits(what: string, entries: Entry[], limits: SizeLimits): void {
  const budget = new SizeBudget(what, limits);
  for (const entry of entries) {
    budget.add(entry);
  }
  budget.requireWithinLimits();
}

/** Refuses unless there is room for `entries`, and for `packed` once more. Spares give way first. */
export function requireSpace(paths: StatePaths, entries: Entry[], packed: Entry[] = []): void {
  const directory = paths.state;
  const needed = totalBytes(entries) + totalBytes(packed) + ((entries.length + packed.length) * blockBytes) / 2;
  let free = freeBytes(directory);
  if (needed > free) {
    dropSpares(paths);
    free = freeBytes(directory);
  }
  if (needed > free) {
    const shortage = `This needs ${formatBytes(needed)} in ${directory}, where ${formatBytes(free)} is free.`;
    throw new SalError('no_space', `${shortage} ${largest(entries, 'bytes')}`, `${leaveOut}, or free some space.`);
  }
}

function largest(entries: Entry[], measure: 'bytes' | 'files'): string {
  const totals = new Map<string, { bytes: number; files: number }>();
  for (const { path, size, type } of entries) {
    const name = path.includes('/') || type === 'directory' ? `${path.split('/', 1)[0]}/` : path;
    const total = totals.get(name) ?? { bytes: 0, files: 0 };
    totals.set(name, { bytes: total.bytes + size, files: total.files + (type === 'directory' ? 0 : 1) });
  }
  const ranked = [...totals].sort(([, left], [, right]) => right[measure] - left[measure]).slice(0, 5);
  const named = ranked.map(
    ([name, { bytes, files }]) => `${name} (${formatBytes(bytes)}, ${formatCount(files, 'file')})`,
  );
  return `Largest: ${named.join(', ')}.`;
}
