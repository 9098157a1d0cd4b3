import { type ChildProcess, fork } from 'node:child_process';
import type { Socket } from 'node:net';
import { join } from 'node:path';
import { packageRoot } from '../../base/installation.js';
import { formatDuration } from '../../base/quantities.js';
import { Stopwatch } from '../../base/stopwatch.js';
import { PluginFailure } from './failure.js';
import type { Described, Invocation } from './implementations.js';
import type { Reply, Request } from './plugin-main.js';

const processIdleMs = 10_000;
/** A plugin's time is counted once Node has started, which takes long on a loaded machine. */
const startMs = 60_000;

interface Limit {
  timeoutMs: number;
  signal?: AbortSignal;
}

/**
 * Runs one plugin's code, a call at a time. It is a process group rather than a thread because only SIGKILL ends
 * code that blocks in a system call. It starts when needed, and ends when idle or when the thread that started it does.
 */
export class PluginProcess {
  #child: ChildProcess | undefined;
  #described: Described[] = [];
  #turn: Promise<unknown> = Promise.resolve();
  #idle: NodeJS.Timeout | undefined;

  constructor(
    private readonly directory: string,
    private readonly files: string[],
    private readonly loadMs: number,
  ) {}

  describe(): Promise<Described[]> {
    return this.#inTurn(async () => this.#described);
  }

  invoke(invocation: Invocation, limit: Limit): Promise<unknown> {
    return this.#inTurn((child) => this.#exchange(child, { invoke: invocation }, limit));
  }

  #inTurn<T>(work: (child: ChildProcess) => Promise<T>): Promise<T> {
    const take = async () => {
      clearTimeout(this.#idle);
      try {
        return await work(this.#child ?? (await this.#start()));
      } catch (error) {
        this.#end();
        throw error;
      } finally {
        this.#idle = setTimeout(() => this.#end(), processIdleMs).unref();
      }
    };
    const turn = this.#turn.then(take, take);
    this.#turn = turn;
    return turn;
  }

  async #start(): Promise<ChildProcess> {
    const child = fork(join(packageRoot, 'dist/audit/plugins/plugin-main.js'), {
      cwd: this.directory,
      execArgv: [],
      detached: true,
      // The last pipe carries nothing. It closes when this thread or process ends, which the plugin's watchdog sees.
      stdio: ['ignore', 2, 2, 'ipc', 'pipe'],
    });
    this.#child = child;
    const forget = () => this.#child === child && this.#end();
    child.on('error', forget).on('exit', forget).unref();
    child.channel?.unref();
    (child.stdio?.[4] as Socket | undefined)?.unref();
    await this.#exchange(child, { greet: true }, { timeoutMs: startMs }).catch((error) => {
      throw new Error(`Can't start a process for ${this.directory}: ${error.message}`);
    });
    const described = await this.#exchange(child, { load: this.files }, { timeoutMs: this.loadMs });
    this.#described = described as Described[];
    return child;
  }

  #exchange(child: ChildProcess, request: Request, { timeoutMs, signal }: Limit): Promise<unknown> {
    const status = 'invoke' in request ? 'runtime-error' : 'load-error';
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const settle = (error: unknown, value?: unknown) => {
        watch.pause();
        child.off('message', onReply).off('exit', onExit).off('error', settle);
        signal?.removeEventListener('abort', onAbort);
        return error ? reject(error) : resolve(value);
      };
      const onReply = (reply: Reply) => {
        if (reply.error === undefined) {
          return settle(null, reply.value);
        }
        settle(reply.isHostFault ? new Error(reply.error) : new PluginFailure(status, reply.error));
      };
      const onExit = (code: number | null, name: string | null) =>
        settle(new PluginFailure(status, `its process ended (${name ?? `exit ${code}`})`));
      const onAbort = () => settle(signal?.reason);
      const onAlarm = () => settle(new PluginFailure('timeout', `no answer within ${formatDuration(timeoutMs)}`));
      const watch = new Stopwatch(timeoutMs, onAlarm);
      child.on('message', onReply).on('exit', onExit).on('error', settle);
      signal?.addEventListener('abort', onAbort);
      child.send(request);
    });
  }

  #end(): void {
    const pid = this.#child?.pid;
    this.#child = undefined;
    try {
      if (pid !== undefined) {
        process.kill(-pid, 'SIGKILL');
      }
    } catch {
      // The whole group has gone already.
    }
  }
}
