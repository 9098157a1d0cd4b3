import { EventEmitter } from 'node:events';
import { isolate } from '../base/isolate.js';
import type { Signals } from './core.js';

/** These are sent outside any transaction, so there is nothing that the fault of a listener could roll back. */
const outsideTransactions: (keyof Signals)[] = ['settings', 'progress', 'group'];

/** A listener that throws inside a transaction fails that change. Outside one, the other listeners still hear. */
export function createSignals(): EventEmitter<Signals> {
  return new SignalEmitter().setMaxListeners(0) as EventEmitter<Signals>;
}

class SignalEmitter extends EventEmitter {
  override emit(name: keyof Signals, ...values: unknown[]): boolean {
    if (!outsideTransactions.includes(name)) {
      return super.emit(name, ...values);
    }
    const listeners = this.rawListeners(name);
    for (const listener of listeners) {
      isolate(`A listener to ${name}`, () => listener(...values));
    }
    return listeners.length > 0;
  }
}
