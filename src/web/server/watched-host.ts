import { EventEmitter } from 'node:events';
import { SalError } from '../../base/errors.js';
import { Attendance } from '../../client/attendance.js';
import { SalClient } from '../../client/client.js';
import { type Remote, SshLink } from '../../client/ssh.js';
import type { HostStatus } from '../wire.js';

/** One daemon, here or over SSH, and whether it answers. */
export class WatchedHost extends EventEmitter<{ status: []; changed: [] }> {
  status: HostStatus;
  readonly #link: SshLink | null;
  readonly #attendance: Attendance;

  constructor(
    readonly localState: string,
    readonly remote: Remote | null,
    names: Pick<HostStatus, 'id' | 'name' | 'project'>,
  ) {
    super();
    this.setMaxListeners(0);
    this.status = { ...names, state: 'connecting', error: null, warning: null, epoch: null };
    this.#link = remote && Object.assign(new SshLink(remote), { mayPrompt: false });
    this.#attendance = new Attendance(new SalClient({ state: localState, open: this.#link?.open }), localState, remote);
  }

  watch(): void {
    const attendance = this.#attendance;
    attendance.on('changed', () => {
      const epoch = attendance.hello?.epoch ?? null;
      this.#update({ state: 'up', error: null, warning: this.#link?.warning ?? null, epoch });
      this.emit('changed');
    });
    attendance.on('lost', (error) => this.#update({ state: 'down', error: error.toJSON() }));
    void attendance.attend();
  }

  /** Refuses at once while the host is down, so that no call waits for an ssh that is timing out. */
  get client(): SalClient {
    const { state, error, name } = this.status;
    if (state !== 'up') {
      throw new SalError('unreachable', error?.message ?? `${name} has yet to answer.`, error?.hint);
    }
    return this.#attendance.client;
  }

  #update(change: Partial<HostStatus>): void {
    const status = { ...this.status, ...change };
    if (JSON.stringify(status) !== JSON.stringify(this.status)) {
      this.status = status;
      this.emit('status');
    }
  }
}
