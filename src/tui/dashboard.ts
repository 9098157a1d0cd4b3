import { EventEmitter, once } from 'node:events';
import { coalesce } from '../base/coalesce.js';
import { SalError } from '../base/errors.js';
import { sentences } from '../base/sentences.js';
import type { Attendance } from '../client/attendance.js';
import { type Delivered, isUndecided } from '../client/courier.js';
import type { Action, OutboxEntry } from '../client/outbox.js';
import type { SshLink } from '../client/ssh.js';
import type { Overview } from '../protocol/daemon.js';
import type { MutationName } from '../protocol/methods.js';
import { Detail } from './detail.js';
import type { Dialog } from './dialogs.js';
import { type Focus, readFocus } from './focus.js';
import { readHome } from './home.js';
import { layoutOf } from './layout.js';
import { Listing } from './listing.js';
import { type PaneName, type Source, sources } from './panes.js';
import { type Size, terminalSize } from './terminal.js';
import type { Span } from './text.js';

/** All that the terminal UI knows and shows. It reads from the daemon when an event or a key calls for it. */
export class Dashboard extends EventEmitter<{ change: []; quit: [] }> {
  size = terminalSize();
  listing = new Listing('Home', null);
  readonly detail: Detail;
  isZoomed = false;
  dialog: Dialog | null = null;
  notice: Span | null = null;
  overview: Overview | undefined;
  /** Why the daemon can't be reached. */
  outage: SalError | null = null;
  /** This daemon's entries in the outbox. */
  saved: OutboxEntry[] = [];
  /** The ledger's epoch when the open dialog's records were read. */
  epoch: string | undefined;
  /** Rises with each change, for React. */
  version = 0;
  #focus: { key: string | undefined; records: Focus } = { key: undefined, records: {} };
  #redraw: NodeJS.Immediate | undefined;
  /** Only redraws, so that times such as "2m ago" keep up. */
  readonly #clock = setInterval(() => this.changed(), 1000);

  constructor(
    readonly host: Attendance,
    readonly link: SshLink | null,
    public sessionId: string | null,
  ) {
    super();
    this.detail = new Detail(host.client, () => this.changed());
  }

  /** The records of the selection, or none while they are being read. */
  get focus(): Focus {
    return this.#focus.key === this.listing.selected?.key ? this.#focus.records : {};
  }

  /** The session that this UI was given, while it doesn't control it. */
  get lostSessionId(): string | null {
    return this.sessionId !== null && this.host.leases.standing(this.sessionId) !== 'controlling'
      ? this.sessionId
      : null;
  }

  /** Returns the exit status when the operator quits. */
  async run(): Promise<number> {
    this.host.on('changed', () => this.#connected(null)).on('lost', (error) => this.#connected(error));
    this.host.on('standing', () => this.#dismissGoodNews()).on('delivered', (outcome) => this.#delivered(outcome));
    void this.host.attend(async () => {
      if (this.sessionId !== null && this.host.leases.standing(this.sessionId) === undefined) {
        await this.host.leases.hold(this.sessionId).catch((error) => this.#giveUpSession(error));
      }
    });
    await once(this, 'quit');
    return 0;
  }

  stop(): void {
    clearInterval(this.#clock);
    this.detail.stop();
    this.removeAllListeners('change');
  }

  /** A burst of keys or replies is drawn once. */
  changed(): void {
    this.#redraw ??= setImmediate(() => {
      this.#redraw = undefined;
      this.version++;
      this.emit('change');
    });
  }

  resize({ columns, rows }: Size): void {
    this.size = { columns, rows };
    this.changed();
    void this.refresh();
  }

  tell(text: string, colour?: Span['colour']): void {
    this.notice = { text, colour };
    this.changed();
  }

  report(caught: unknown): void {
    const { message, hint, code } = SalError.from(caught);
    const wayOut = code === 'not_controller' ? 'Press T to take control.' : hint;
    this.tell(sentences(message, wayOut), 'red');
  }

  show(pane: PaneName, { source, key }: { source?: Source; key?: string } = {}): Promise<void> {
    return this.list(new Listing(pane, source ?? (pane === 'Home' ? null : sources[pane]), [0], key));
  }

  list(listing: Listing): Promise<void> {
    this.listing = listing;
    this.isZoomed = false;
    this.changed();
    return this.refresh();
  }

  /** Sends an action by way of the outbox, and says how it went. */
  async send<Name extends MutationName>(action: Action<Name>) {
    const onProgress = ({ phase }: { phase: string }) => this.tell(`${action.label}: ${phase}…`);
    this.tell(`${action.label}…`);
    try {
      const reply = await this.host.send(action, { epoch: this.epoch, onProgress });
      const { warnings = [] } = reply as { warnings?: string[] };
      this.tell([`Done: ${action.label}.`, ...warnings].join(' '), warnings.length > 0 ? 'yellow' : 'green');
      return reply;
    } catch (error) {
      const isSaved = isUndecided(error) && this.host.hello;
      throw isSaved
        ? new SalError('acceptance_unknown', `No reply to "${action.label}". The outbox will deliver it.`)
        : error;
    } finally {
      void this.refresh();
    }
  }

  readonly refresh = coalesce(async () => {
    const { listing, host } = this;
    this.saved = host.courier.entries();
    await this.#reading(async () => {
      if (!this.outage) {
        this.overview = await host.client.query('daemon.overview', {});
      }
      if (listing.source && (!this.outage || listing.pane === 'Outbox')) {
        listing.fill(await listing.source.read(host, listing.offset));
      } else if (this.overview && !this.outage) {
        const items = await readHome(host.client, this.overview, this.sessionId, layoutOf(this.size).list.rows);
        listing.fill({ items, next_offset: null });
      }
    });
    await this.refocus();
  });

  readonly refocus = coalesce(() =>
    this.#reading(async () => {
      const { key, subject } = this.listing.selected ?? {};
      const isReadable = !this.outage || subject?.saved;
      if (isReadable || key !== this.#focus.key) {
        this.#focus = { key, records: subject && isReadable ? await readFocus(this.host.client, subject) : {} };
      }
      this.detail.show(key, this.#focus.records);
    }),
  );

  /** A lost daemon is shown in the header, and needs no notice as well. */
  async #reading(read: () => Promise<void>): Promise<void> {
    await read().catch((error) => isUndecided(error) || this.report(error));
    this.changed();
  }

  #connected(outage: SalError | null): void {
    if (outage && !this.outage) {
      this.#dismissGoodNews();
    }
    this.outage = outage;
    void this.refresh();
  }

  /** A notice stays until the next key, and must not hide a lost daemon or a takeover for that long. */
  #dismissGoodNews(): void {
    this.notice = this.notice?.colour === 'red' ? this.notice : null;
    this.changed();
  }

  #delivered({ entry, error }: Delivered): void {
    if (error) {
      this.tell(`Rejected, and kept in the outbox: ${entry.label}. ${error.message}`, 'red');
    } else {
      this.tell(`Delivered from the outbox: ${entry.label}.`, 'green');
    }
  }

  #giveUpSession(error: unknown): void {
    if (isUndecided(error)) {
      throw error;
    }
    this.sessionId = null;
    this.report(error);
  }
}
