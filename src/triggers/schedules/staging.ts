import type { Core } from '../../core/core.js';
import { reportFailure } from '../../core/report.js';
import { layerPathsOf } from '../../protocol/plan.js';
import type { Binding } from '../../protocol/records.js';
import type { StagedRoot } from '../../workspace/provision.js';

const mostStaged = 4;
const fewFiles = 64;
const fewBytes = 1024 * 1024;
const longestLeadMs = 600_000;

/**
 * How long before its slot a template's root is built: generous for a slow disk. One that is small is not staged, nor
 * one with caches or carried paths, which may change until the slot.
 */
export function stagingLeadMs({ plan, workspace: { tree_digest, files, bytes } }: Binding): number | undefined {
  if (tree_digest === null || layerPathsOf(plan).length > 0 || (files <= fewFiles && bytes <= fewBytes)) {
    return undefined;
  }
  return Math.min(Math.round(5000 + 3 * files + bytes / 10_000), longestLeadMs);
}

/** Builds the roots of the next few large templates aside, so that a slot has only to give its root a name. */
export class Staging {
  readonly #staged = new Map<string, Promise<StagedRoot | undefined>>();

  constructor(private readonly core: Core) {}

  /**
   * Stages what is soon due and drops what no longer is. Returns when there will next be something to stage.
   * A schedule that waits for an operator is left out, or its tree would be written and removed for every slot.
   */
  refresh(now: number): number {
    const upcoming = this.core.ledger.all<{ id: string; artifact: string; source: string; stage_at: number }>(
      `SELECT id, coalesce(times_artifact, artifact) AS artifact, stage_at,
              iif(json_valid(template), template ->> '$.binding.workspace.source', '') AS source
       FROM definitions
       WHERE stage_at IS NOT NULL AND NOT EXISTS (
         SELECT 1 FROM occurrences INDEXED BY one_unresolved_occurrence
         WHERE definition_id = definitions.id AND resolved_at IS NULL AND state IN ('failed', 'blocked'))
       ORDER BY stage_at LIMIT ?`,
      mostStaged,
    );
    const wanted = upcoming.filter(({ stage_at }) => stage_at <= now);
    const isNeeded = (id: string) => wanted.some((row) => row.id === id) || this.#awaitsSlot(id);
    for (const id of [...this.#staged.keys()].filter((id) => !isNeeded(id))) {
      void this.#discard(this.take(id));
    }
    const unstaged = wanted.filter(({ id }) => !this.#staged.has(id));
    for (const { id, artifact, source } of unstaged.slice(0, mostStaged - this.#staged.size)) {
      // If this fails, so will provisioning, which reports it.
      this.#staged.set(
        id,
        this.core.files.run('stageRoot', { artifact, source }).catch(() => undefined),
      );
    }
    return upcoming[wanted.length]?.stage_at ?? Number.POSITIVE_INFINITY;
  }

  /** Keeps a thread ready for as long as a staged root waits to be published. */
  keepWarm(): void {
    if (this.#staged.size > 0) {
      this.core.files.warm();
    }
  }

  take(definitionId: string): Promise<StagedRoot | undefined> | undefined {
    const staged = this.#staged.get(definitionId);
    this.#staged.delete(definitionId);
    return staged;
  }

  #awaitsSlot(definitionId: string): boolean {
    const sql = `SELECT 1 FROM occurrences INDEXED BY one_unresolved_occurrence
                 WHERE definition_id = ? AND resolved_at IS NULL AND state = 'reserved'`;
    return this.core.ledger.get(sql, definitionId) !== undefined;
  }

  async #discard(staged?: Promise<StagedRoot | undefined>): Promise<void> {
    const path = (await staged)?.directory;
    if (path) {
      await this.core.files.run('remove', { path }).catch((error) => reportFailure(`Removing ${path}`, error));
    }
  }
}
