import { type ChildProcess, spawn } from 'node:child_process';
import { closeSync, statSync } from 'node:fs';
import type { Readable } from 'node:stream';
import { finished } from 'node:stream/promises';
import { codeOf, messageOf } from '../base/errors.js';
import { newId } from '../base/ids.js';
import type { OutputPipes } from './output-pipes.js';
import { identityOf, type KnownProcess } from './process-table.js';
import { sweep } from './sweep.js';

export interface Launch {
  argv: string[];
  cwd: string;
  env: Record<string, string>;
}

export interface ProcessOptions {
  pipes: OutputPipes;
  killGraceMs: number;
  /** Ends the process and all that it started. */
  signal: AbortSignal;
  onOutput(bytes: Buffer): void;
  onStart?(leader: KnownProcess): void;
  /** Called when the process itself is over, before what it left behind is ended. */
  onExit?(): void;
  /** Given to the process on standard input. Without it, the process reads end-of-file. */
  input?: string;
}

export interface Exit {
  code: number | null;
  signal: NodeJS.Signals | null;
  /** Whether the abort signal came before the process had ended by itself. */
  aborted: boolean;
  /** Why it never started. */
  launchError?: string;
  /** Processes that outlasted SIGKILL. */
  survivors: number[];
}

/** How long output may go on arriving once every process that could be found is dead. */
const drainMs = 1000;
const youngMs = 1000;

export function argvOf(command: string | string[]): string[] {
  return typeof command === 'string' ? ['/bin/sh', '-c', command] : command;
}

export function describeExit(exit: Exit): string {
  return exit.launchError ?? (exit.signal ? `was ended by ${exit.signal}` : `exited with ${exit.code}`);
}

/** Runs a process in a session of its own. When this returns, so has everything that it started. */
export async function runProcess(launch: Launch, options: ProcessOptions): Promise<Exit> {
  const pipe = await options.pipes.open();
  const commandId = newId('cmd');
  let child: ChildProcess;
  try {
    options.signal.throwIfAborted();
    const [program = '', ...args] = launch.argv;
    const output = pipe?.writer ?? 'pipe';
    child = spawn(program, args, {
      cwd: launch.cwd,
      env: { ...launch.env, SAL_COMMAND_ID: commandId },
      detached: true,
      stdio: [options.input === undefined ? 'ignore' : 'pipe', output, output],
    });
  } catch (error) {
    pipe?.reader.resume();
    return { ...notStarted(launch, error), aborted: options.signal.aborted };
  } finally {
    if (pipe) {
      closeSync(pipe.writer);
    }
  }
  child.stdin?.on('error', () => {}).end(options.input);
  const streams = [pipe?.reader, child.stdout, child.stderr].filter((stream) => !!stream);
  const drained = Promise.allSettled(streams.map((stream) => finished(stream.on('data', options.onOutput))));
  const exit = await superviseChild(child, launch, `SAL_COMMAND_ID=${commandId}`, options);
  await drain(streams, drained);
  return exit;
}

/** Waits until a detached child exits or `signal` aborts, and then ends all that carries `marker`. */
export async function superviseChild(
  child: ChildProcess,
  launch: Launch,
  marker: string,
  { signal, onStart, onExit, killGraceMs }: Pick<ProcessOptions, 'signal' | 'onStart' | 'onExit' | 'killGraceMs'>,
): Promise<Exit> {
  const { pid } = child;
  if (pid === undefined) {
    return notStarted(launch, await new Promise((resolve) => child.once('error', resolve)));
  }
  const started = performance.now();
  const leader = { pid, identity: identityOf(pid) };
  onStart?.(leader);
  const exited = new Promise<void>((resolve) => child.once('exit', () => resolve()));
  await untilAborted(exited, signal);
  const aborted = child.exitCode === null && child.signalCode === null;
  onExit?.();
  const bornSince = performance.now() - started < youngMs ? pid : undefined;
  const survivors = await sweep({ marker, leaders: [leader], leadersAreFresh: true, graceMs: killGraceMs, bornSince });
  if (!survivors.includes(pid)) {
    await exited;
  }
  return { code: child.exitCode, signal: child.signalCode, aborted, survivors };
}

function untilAborted(done: Promise<void>, signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const end = () => {
      signal.removeEventListener('abort', end);
      resolve();
    };
    signal.addEventListener('abort', end);
    void (signal.aborted ? end() : done.then(end));
  });
}

async function drain(streams: Readable[], drained: Promise<unknown>): Promise<void> {
  const timer = setTimeout(() => streams.map((stream) => stream.destroy()), drainMs);
  await drained;
  clearTimeout(timer);
}

function notStarted({ argv: [program], cwd, env }: Launch, error: unknown): Exit {
  let cause = messageOf(error);
  if (['ENOENT', 'ENOTDIR'].includes(codeOf(error))) {
    const where = program?.includes('/') ? '' : ` on the PATH ${env.PATH}`;
    cause = isDirectory(cwd) ? `${JSON.stringify(program)} was not found${where}` : `there is no directory ${cwd}`;
  }
  return { code: null, signal: null, aborted: false, launchError: `could not start: ${cause}`, survivors: [] };
}

function isDirectory(path: string): boolean {
  try {
    return statSync(path).isDirectory();
  } catch {
    return false;
  }
}
