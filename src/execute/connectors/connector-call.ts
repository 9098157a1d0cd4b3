import { join } from 'node:path';
import { newId } from '../../base/ids.js';
import { packageRoot } from '../../base/installation.js';
import { printable } from '../../base/printable.js';
import { formatDuration } from '../../base/quantities.js';
import { Stopwatch } from '../../base/stopwatch.js';
import type { Core } from '../../core/core.js';
import { reportFailure } from '../../core/report.js';
import { writeFiles } from '../../core/required-files.js';
import { accountEnvironment } from '../../executors/environment.js';
import type { KnownProcess } from '../../executors/process-table.js';
import { argvOf, describeExit, type Exit, runProcess } from '../../executors/run-process.js';
import type { Connector } from '../../protocol/effects.js';
import type { Binding } from '../../protocol/records.js';
import type { Admitted } from '../../runs/store.js';
import { CommandOutput } from '../command-output.js';
import type { MaskedLog } from '../masked-log.js';
import type { RunSecrets } from '../run-secrets.js';
import { branchRequest } from './branch-request.js';

export interface Publication {
  core: Core;
  /** With its frozen result. */
  occurrence: Admitted;
  binding: Binding;
  connector: Connector;
  secrets: RunSecrets;
  log: MaskedLog;
}

export interface CallOutcome {
  /** Null unless it exited by itself, and all that it started is dead. */
  code: number | null;
  neverStarted: boolean;
  /** Completes a sentence about the command. */
  description: string;
  lastLine: string;
}

interface CallOptions {
  signal: AbortSignal;
  /** The variables by which its processes are found after a crash. */
  markers: Record<string, string>;
  onStart?(leader: KnownProcess): void;
}

const lastLineLength = 500;

/** A connector's command or lookup, with all made ready that could fail before it starts. */
export class ConnectorCall {
  readonly #scratch: string;
  #cwd: string;
  #env: Record<string, string> = {};

  constructor(private readonly publication: Publication) {
    this.#scratch = join(publication.core.paths.scratch, newId('effect'));
    this.#cwd = this.#scratch;
  }

  /** A connector runs outside any sandbox, so never in the root, whose `.git` and ignored files no check covered. */
  async prepare(): Promise<void> {
    const { core, occurrence, binding, connector } = this.publication;
    const { source, tree_digest } = binding.workspace;
    this.#env = environmentOf(this.publication);
    await writeFiles(core, 'makeScratch', { path: this.#scratch });
    if (tree_digest === null) {
      this.#cwd = source;
    } else if (!connector.builtin) {
      const result = occurrence.result?.artifact ?? null;
      await writeFiles(core, 'unpackResult', { capture: tree_digest, result, destination: this.#scratch });
    }
  }

  async run(part: 'command' | 'lookup', { signal, markers, onStart }: CallOptions): Promise<CallOutcome> {
    const { core, connector, log } = this.publication;
    const timeout = new AbortController();
    const stopwatch = new Stopwatch(connector.timeoutMs, () => timeout.abort());
    const launch = { argv: argvFor(this.publication, part), cwd: this.#cwd, env: { ...this.#env, ...markers } };
    const output = new CommandOutput(this.publication);
    const exit = await runProcess(launch, {
      pipes: core.pipes,
      killGraceMs: core.settings.current.killGraceMs,
      signal: AbortSignal.any([signal, timeout.signal]),
      onStart(leader) {
        core.signals.emit('group', leader, true);
        onStart?.(leader);
      },
      onExit: () => stopwatch.pause(),
      onGone: (leader) => core.signals.emit('group', leader, false),
      onOutput: output.write,
    }).finally(() => stopwatch.pause());
    const tail = output.end();
    log.flush();
    return {
      code: exit.aborted || exit.survivors.length > 0 ? null : exit.code,
      neverStarted: exit.launchError !== undefined,
      description: describeEnd(exit, timeout.signal.aborted ? connector.timeoutMs : undefined),
      lastLine: lastLineOf(tail),
    };
  }

  async cleanUp(): Promise<void> {
    const removal = this.publication.core.files.run('remove', { path: this.#scratch });
    await removal.catch((error) => reportFailure(`Removing ${this.#scratch}`, error));
  }
}

function argvFor(publication: Publication, part: 'command' | 'lookup'): string[] {
  const { connector } = publication;
  if (!connector.builtin) {
    return argvOf(connector[part] ?? []);
  }
  const program = join(packageRoot, 'dist/workspace/git/branch-main.js');
  return [process.execPath, program, part, JSON.stringify(branchRequest(publication))];
}

function environmentOf({ core, occurrence, binding, connector, secrets }: Publication): Record<string, string> {
  return {
    ...accountEnvironment(),
    ...binding.environment,
    GIT_CEILING_DIRECTORIES: core.paths.scratch,
    ...connector.env,
    ...secrets.environment([...(connector.builtin ? [] : (binding.plan.secrets ?? [])), ...connector.secrets]),
    SAL_IDEMPOTENCY_KEY: occurrence.id,
    SAL_OCCURRENCE_ID: occurrence.id,
    SAL_OCCURRENCE_KEY: occurrence.key,
    SAL_OCCURRENCE_NAME: printable(occurrence.name),
    SAL_TASK_ID: occurrence.task_id,
    SAL_JOB_ID: occurrence.job_id,
    SAL_WORKER_ID: core.workerId,
    SAL_SOURCE: binding.workspace.source,
    SAL_STATE: core.paths.state,
    SAL_CHANGED: String(occurrence.result?.changed ?? 0),
    ...(occurrence.definition_id && { SAL_DEFINITION_ID: occurrence.definition_id }),
  };
}

function describeEnd(exit: Exit, timedOutMs?: number): string {
  if (exit.survivors.length > 0) {
    return `left processes that outlasted SIGKILL: ${exit.survivors.join(', ')}`;
  }
  if (exit.aborted) {
    return timedOutMs === undefined ? 'was stopped' : `timed out after ${formatDuration(timedOutMs)}`;
  }
  return describeExit(exit);
}

function lastLineOf(text: string): string {
  const lines = text.trim().split(/[\r\n]/);
  return (lines.at(-1) ?? '').trim().slice(0, lastLineLength).toWellFormed();
}
