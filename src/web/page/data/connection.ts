import { SalError } from '../../../base/errors.js';
import {
  type Calls,
  type HostStatus,
  type ServerMessage,
  socketPath,
  socketProtocol,
  wrongTokenCode,
} from '../../wire.js';
import { adoptToken, savedToken } from './token.js';

const retryMs = 1000;

export interface Standing {
  state: 'opening' | 'open' | 'lost' | 'refused';
  hosts: HostStatus[];
}

/** The page's one socket to `sal web`. It opens again whenever it closes. */
class Connection {
  standing: Standing = { state: 'opening', hosts: [] };
  onChange = (_host: string): void => {};
  readonly #listeners = new Set<() => void>();
  readonly #pending = new Map<number, { resolve(result: never): void; reject(error: SalError): void }>();
  #socket: WebSocket | undefined;
  #nextId = 1;

  readonly subscribe = (listener: () => void) => {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  };

  start(): void {
    adoptToken();
    const socket = new WebSocket(`ws://${location.host}${socketPath}`, [socketProtocol, savedToken()]);
    this.#socket = socket;
    socket.onmessage = ({ data }) => this.#receive(JSON.parse(data));
    socket.onclose = ({ code }) => {
      this.#set({ state: code === wrongTokenCode ? 'refused' : 'lost' });
      for (const { reject } of this.#pending.values()) {
        reject(new SalError('acceptance_unknown', 'The connection to `sal web` was lost before it replied.'));
      }
      this.#pending.clear();
      setTimeout(() => this.start(), retryMs);
    };
  }

  call<Name extends keyof Calls>(host: string, method: Name, params: Calls[Name]['params']) {
    return new Promise<Calls[Name]['result']>((resolve, reject) => {
      if (this.#socket?.readyState !== WebSocket.OPEN) {
        throw new SalError('unreachable', '`sal web` is not answering.', 'Start it again.');
      }
      const id = this.#nextId++;
      this.#pending.set(id, { resolve, reject });
      this.#socket.send(JSON.stringify({ id, host, method, params }));
    });
  }

  #receive(message: ServerMessage): void {
    if ('hosts' in message) {
      const isNew = this.standing.state !== 'open';
      this.#set({ state: 'open', hosts: message.hosts });
      for (const { id } of isNew ? message.hosts : []) {
        this.onChange(id);
      }
    } else if ('changed' in message) {
      this.onChange(message.changed);
    } else {
      const pending = this.#pending.get(message.id);
      this.#pending.delete(message.id);
      message.error ? pending?.reject(SalError.fromRecord(message.error)) : pending?.resolve(message.result as never);
    }
  }

  #set(change: Partial<Standing>): void {
    this.standing = { ...this.standing, ...change };
    for (const listener of this.#listeners) {
      listener();
    }
  }
}

export const connection = new Connection();
