import { addAbortListener, EventEmitter, once } from 'node:events';
import type { Launch } from './run-process.js';

/** `output` is a FIFO that is open for reading. */
export type LaunchOrder = { type: 'launch'; id: string; output: string } & Launch;

export type LaunchReport =
  | { type: 'launched'; id: string; pid: number }
  | { type: 'unlaunched'; id: string; code: string; message: string }
  | { type: 'exited'; id: string; code: number | null; signal: NodeJS.Signals | null };

/** As much of a `ChildProcess` as can be known of another process's child. */
export class LaunchedChild extends EventEmitter {
  pid: number | undefined;
  exitCode: number | null = null;
  signalCode: NodeJS.Signals | null = null;
}

/**
 * Has the supervisor start commands. On Linux, Node starts a process by forking, which stops the caller for a time that
 * grows with its memory: some five milliseconds for a busy daemon, and one for the supervisor.
 */
export class Launcher {
  readonly #children = new Map<string, { child: LaunchedChild; signal: AbortSignal }>();
  #isCutOff = false;

  constructor(private readonly send: (order: LaunchOrder) => void) {}

  /** If this fails after `signal` has aborted, the command may have started all the same. */
  async start(order: Omit<LaunchOrder, 'type'>, signal: AbortSignal): Promise<LaunchedChild> {
    const child = new LaunchedChild();
    const launched = once(child, 'spawn');
    this.#children.set(order.id, { child, signal });
    if (this.#isCutOff) {
      this.cutOff();
    } else {
      this.send({ type: 'launch', ...order });
    }
    await launched;
    return child;
  }

  hear(report: LaunchReport): void {
    const child = this.#children.get(report.id)?.child;
    if (report.type === 'launched') {
      Object.assign(child ?? {}, { pid: report.pid });
      child?.emit('spawn');
      return;
    }
    this.#children.delete(report.id);
    if (report.type === 'exited') {
      Object.assign(child ?? {}, { exitCode: report.code, signalCode: report.signal });
      child?.emit('exit');
    } else {
      child?.emit('error', Object.assign(new Error(report.message), { code: report.code }));
    }
  }

  /** The supervisor has died, so no order will be answered. Each fails as aborted, when the daemon's stop comes. */
  cutOff(): void {
    this.#isCutOff = true;
    for (const { child, signal } of this.#children.values()) {
      if (child.pid === undefined) {
        addAbortListener(signal, () => child.emit('error', signal.reason));
      }
    }
    this.#children.clear();
  }
}
