import type { Core } from '../../core/core.js';
import type { Duty } from '../../core/handlers.js';
import { settleAttention } from '../../core/inbox/items.js';
import { reportFailure } from '../../core/report.js';
import { getDefinition } from '../schedules/definitions.js';
import type { Watch } from './watch.js';

interface Row {
  lineage_id: string;
  id: string;
  schedule: string;
}

/** Keeps a `Watch` for each schedule that watches files. chokidar is loaded only if there is one. */
export class Watches implements Duty {
  /** By lineage. */
  readonly #watches = new Map<string, { row: Row; watch?: Watch }>();
  #isOpen = false;
  #isSyncDue = false;

  constructor(private readonly core: Core) {
    core.signals.on('definition', () => this.#syncSoon());
    core.signals.on('occurrence', ({ definition_id, resolved_at }) => {
      if (definition_id !== null && resolved_at !== null && this.#watches.size > 0) {
        this.#watches.get(getDefinition(core, definition_id).lineage_id)?.watch?.poke();
      }
    });
  }

  start(): void {
    this.#isOpen = true;
    this.#syncSoon();
  }

  stop(): void {
    this.#isOpen = false;
    for (const { watch } of this.#watches.values()) {
      watch?.close();
    }
  }

  #syncSoon(): void {
    if (this.#isOpen && !this.#isSyncDue) {
      this.#isSyncDue = true;
      setImmediate(() => this.#sync().catch((error) => reportFailure('Watching files', error)));
    }
  }

  async #sync(): Promise<void> {
    const { core } = this;
    const read = () =>
      core.ledger.all<Row>(`SELECT lineage_id, id, schedule FROM definitions WHERE timing_kind = 'watch'`);
    this.#isSyncDue = false;
    if (this.#watches.size === 0 && read().length === 0) {
      return;
    }
    const { Watch } = await import('./watch.js');
    const wanted = new Map((this.#isOpen ? read() : []).map((row) => [row.lineage_id, row]));
    for (const [lineage, { row, watch }] of this.#watches) {
      if (wanted.get(lineage)?.id !== row.id || wanted.get(lineage)?.schedule !== row.schedule) {
        watch?.close();
        this.#watches.delete(lineage);
        core.ledger.write(() => settleAttention(core, `watch:${lineage}`)).catch(() => {});
      }
    }
    for (const row of [...wanted.values()].filter(({ lineage_id }) => !this.#watches.has(lineage_id))) {
      const definition = getDefinition(core, row.id);
      const { schedule, template } = definition;
      const directory = template?.binding.workspace.source;
      const watch =
        directory && schedule?.kind === 'watch' ? new Watch(core, definition, directory, schedule) : undefined;
      this.#watches.set(row.lineage_id, { row, watch });
    }
  }
}
