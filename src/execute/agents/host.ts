import type { OutputPipes } from '../../executors/output-pipes.js';
import type { KnownProcess } from '../../executors/process-table.js';
import type { Launch } from '../../executors/run-process.js';
import type { AgentRoute } from '../../protocol/agent-settings.js';
import type { Operation } from '../../protocol/approvals.js';
import type { LogPart } from '../masked-log.js';
import type { RunSecrets } from '../run-secrets.js';

export interface LaunchSpec {
  command: string[];
  /** Relative to the root. */
  cwd: string;
  env: Record<string, string>;
  secrets: string[];
}

export interface LogStream {
  write(bytes: Buffer): void;
  end(): void;
}

/** All that a conversation needs from whoever holds it. What a function here throws ends the conversation. */
export interface AgentHost {
  route: AgentRoute;
  /** Where the agent starts, and the only place where files and terminals are served. */
  root: string;
  /** Cancels the turn and ends the conversation, which then throws the signal's reason. */
  signal: AbortSignal;
  pipes: OutputPipes;
  killGraceMs: number;
  /** How many terminals may run at once. */
  concurrency: number;
  /** How to start the agent, which alone gets the route's `env` and `secrets`, or one of its terminals. */
  launch(spec: LaunchSpec): Launch;
  /**
   * The transcript, standard error and each terminal get a stream, so that none can split a secret in another. Only the
   * transcript is shown unless the raw log is asked for.
   */
  openLog(part: LogPart): LogStream;
  secrets: Pick<RunSecrets, 'mask' | 'masker'>;
  /** Called for one operation at a time. `signal` aborts when the answer is no longer wanted. */
  permit(operation: Operation, signal: AbortSignal): boolean | Promise<boolean>;
  /** Why `permit` last said no, in words for the agent. */
  whyRefused?(): string | undefined;
  /** Comes before each tool that the agent announces, and each file or terminal that it is served. */
  beforeTool?(): void;
  processStarted?(leader: KnownProcess): void;
  processEnded?(leader: KnownProcess): void;
}
