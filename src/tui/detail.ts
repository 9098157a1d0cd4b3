import { SalError } from '../base/errors.js';
import type { SalClient } from '../client/client.js';
import { tailLog } from '../client/log-tail.js';
import { lastWritten } from '../display/last-written.js';
import { patchLines, shownLines } from '../display/patch.js';
import { contextLines } from './context-lines.js';
import type { Focus } from './focus.js';
import { Pager } from './pager.js';
import { dim, type Line, linesOf, withoutTabs } from './text.js';

export const detailTabs = ['Context', 'Log', 'Diff'] as const;

type Tab = (typeof detailTabs)[number];

const logShownBytes = 32 * 1024;
const logEveryMs = 200;

/** The panel beside the list: the context, the live log or the diff of what is selected. */
export class Detail {
  tab: Tab = 'Context';
  pager = new Pager();
  #subject = '';
  #reading = { of: '', cancellation: new AbortController() };

  constructor(
    private readonly client: SalClient,
    private readonly onChange: () => void,
  ) {}

  turn(step: number): void {
    this.tab = detailTabs.at((detailTabs.indexOf(this.tab) + step) % detailTabs.length) ?? 'Context';
  }

  /** A log or a diff is read again only when its run has moved on. That of a schedule is its latest run's. */
  show(key: string | undefined, focus: Focus): void {
    const { task, definition } = focus;
    const occurrence = focus.occurrence ?? definition?.recent[0];
    const subject = `${this.tab} ${key}`;
    if (subject !== this.#subject) {
      this.#subject = subject;
      this.pager = new Pager([], this.tab === 'Log');
    }
    const version = [subject, occurrence?.id, occurrence?.state, task?.attempts.length].join();
    if (key === undefined) {
      this.stop();
      this.pager.show([[dim('What you select is shown here.')]]);
    } else if (this.tab === 'Context' || !occurrence) {
      this.stop();
      this.pager.show(
        this.tab === 'Context' ? contextLines(focus) : [[dim('Select a run, or a schedule that has run.')]],
      );
    } else if (version !== this.#reading.of) {
      this.stop();
      this.#reading.of = version;
      void this.#read(occurrence.id, this.#reading.cancellation.signal);
    }
  }

  stop(): void {
    this.#reading.cancellation.abort();
    this.#reading = { of: '', cancellation: new AbortController() };
  }

  async #read(id: string, signal: AbortSignal): Promise<void> {
    const show = (lines: Line[]) => {
      if (!signal.aborted) {
        this.pager.show(lines);
        this.onChange();
      }
    };
    try {
      await (this.tab === 'Log' ? this.#followLog(id, signal, show) : this.#readDiff(id).then(show));
    } catch (caught) {
      const { code, message } = SalError.from(caught);
      if (code !== 'unreachable') {
        show([[dim(message)]]);
      } else if (!signal.aborted) {
        this.stop();
      }
    }
  }

  async #followLog(id: string, signal: AbortSignal, show: (lines: Line[]) => void): Promise<void> {
    const options = { bytes: logShownBytes, everyMs: logEveryMs, signal };
    for await (const { text, isCut } of tailLog(this.client, id, options)) {
      const lines = text === '' ? [[dim('No output.')]] : linesOf(lastWritten(text));
      show(isCut ? [[dim(`For the earlier output: sal logs ${id}`)], ...lines] : lines);
    }
  }

  async #readDiff(occurrence_id: string): Promise<Line[]> {
    const { data, next_offset, size } = await this.client.query('occurrences.diff', { occurrence_id });
    const lines: Line[] = size === 0 ? [[dim('No changes.')]] : [];
    for await (const chunk of patchLines([Buffer.from(data, 'base64')])) {
      for (const { text, colour } of shownLines(chunk)) {
        lines.push([{ text: withoutTabs(text), colour }]);
      }
    }
    return next_offset < size ? [...lines, [dim(`For the rest: sal diff ${occurrence_id}`)]] : lines;
  }
}
