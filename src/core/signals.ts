import { EventEmitter } from 'node:events';
import { isolate } from '../base/isolate.js';
import type { Core, Signals } from './core.js';

/** If a listener throws, the others still hear. */
export function createSignals(): EventEmitter<Signals> {
  return new SignalEmitter().setMaxListeners(0) as EventEmitter<Signals>;
}

/** Inside a write. Listeners hear of a change only once it is durable, so none can add to it or undo it. */
export function signalAfterCommit<Name extends keyof Signals>(core: Core, name: Name, ...values: Signals[Name]): void {
  core.ledger.afterCommit(() => (core.signals as EventEmitter).emit(name, ...values));
}

class SignalEmitter extends EventEmitter {
  override emit(name: keyof Signals, ...values: unknown[]): boolean {
    const listeners = this.rawListeners(name);
    for (const listener of listeners) {
      isolate(`A listener to ${name}`, () => listener(...values));
    }
    return listeners.length > 0;
  }
}
