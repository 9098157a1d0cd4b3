import type { ChildProcess } from 'node:child_process';
import { statSync } from 'node:fs';
import type { Readable } from 'node:stream';
import { finished } from 'node:stream/promises';
import { codeOf, messageOf } from '../base/errors.js';
import { newId } from '../base/ids.js';
import { LaunchedChild, type Launcher } from './launcher.js';
import type { OutputPipe, OutputPipes } from './output-pipes.js';
import { identityOf, type KnownProcess } from './process-table.js';
import { clearAfter, startProcess } from './start-process.js';
import { sweep } from './sweep.js';

export interface Launch {
  argv: string[];
  cwd: string;
  env: Record<string, string>;
  scratch?: Scratch;
}

/** A directory that is made before a command starts, with these in it, and removed when it has ended. */
export interface Scratch {
  path: string;
  directories: string[];
  /** The target of each link, by its path. */
  links: Record<string, string>;
  /** The text of each script, by its path. */
  scripts: Record<string, string>;
}

export interface ProcessOptions {
  pipes: OutputPipes;
  /** For a caller whose `signal` aborts when the supervisor dies. Without it, the process is this one's child. */
  launcher?: Launcher;
  killGraceMs: number;
  /** Ends the process and all that it started. */
  signal: AbortSignal;
  onOutput(bytes: Buffer): void;
  onStart?(leader: KnownProcess): void;
  /** Called when the process itself is over, before what it left behind is ended. */
  onExit?(): void;
  /** Called once all that it started is dead, and never if something survives. */
  onGone?(leader: KnownProcess): void;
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
  const { signal, killGraceMs } = options;
  const pipe = await options.pipes.open();
  const id = newId('cmd');
  const marker = `SAL_COMMAND_ID=${id}`;
  const marked = { ...launch, env: { ...launch.env, SAL_COMMAND_ID: id } };
  let child: ChildProcess | LaunchedChild;
  try {
    signal.throwIfAborted();
    child =
      options.launcher && pipe?.path && options.input === undefined
        ? await options.launcher.start({ id, output: pipe.path, ...marked }, signal)
        : spawnHere(marked, pipe?.writer ?? 'pipe', options.input);
  } catch (error) {
    pipe?.reader.resume();
    const { aborted } = signal;
    const survivors = aborted ? await sweep({ marker, graceMs: killGraceMs }) : [];
    return { ...notStarted(launch, error), aborted, survivors };
  } finally {
    pipe?.closeWriter();
  }
  const outputs: (Readable | null)[] = pipe ? [pipe.reader] : 'stdout' in child ? [child.stdout, child.stderr] : [];
  const streams = outputs.filter((stream) => !!stream);
  const drained = Promise.allSettled(streams.map((stream) => finished(stream.on('data', options.onOutput))));
  const exit = await superviseChild(child, launch, marker, options);
  await drain(streams, drained);
  return exit;
}

function spawnHere(launch: Launch, output: OutputPipe['writer'] | 'pipe', input?: string): ChildProcess {
  const child = startProcess(launch, [input === undefined ? 'ignore' : 'pipe', output, output]);
  child.stdin?.on('error', () => {}).end(input);
  return child;
}

/** Waits until a detached child exits or `signal` aborts, and then ends all that carries `marker`. */
export async function superviseChild(
  child: LaunchedChild | ChildProcess,
  launch: Launch,
  marker: string,
  { signal, onStart, onExit, onGone, killGraceMs }: Omit<ProcessOptions, 'pipes' | 'onOutput'>,
): Promise<Exit> {
  const { pid } = child;
  if (pid === undefined) {
    void clearAfter(child);
    return notStarted(launch, await new Promise((resolve) => child.once('error', resolve)));
  }
  const started = performance.now();
  const leader = { pid, identity: identityOf(pid) };
  onStart?.(leader);
  const hasExited = () => child.exitCode !== null || child.signalCode !== null;
  const exited = new Promise<void>((resolve) => (hasExited() ? resolve() : child.once('exit', () => resolve())));
  await untilAborted(exited, signal);
  const aborted = !hasExited();
  onExit?.();
  const bornSince = performance.now() - started < youngMs ? pid : undefined;
  const survivors = await sweep({ marker, leaders: [leader], leadersAreFresh: true, graceMs: killGraceMs, bornSince });
  // The sweep has seen it die. A supervisor that is suspended or dead would never report how.
  if (!survivors.includes(pid) && !(child instanceof LaunchedChild)) {
    await exited;
  }
  await clearAfter(child);
  if (survivors.length === 0) {
    onGone?.(leader);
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
    const onPath = program?.includes('/') ? '' : ` on the PATH ${env.PATH}`;
    const where = program?.includes(' ') ? `${onPath}. If it is a line for the shell, put \`sh -c\` before it` : onPath;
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
