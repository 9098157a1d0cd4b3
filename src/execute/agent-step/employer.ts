import { keychainRemedy } from '../../base/mac-access.js';
import { isMac } from '../../base/platform.js';
import type { Core } from '../../core/core.js';
import type { AgentRoute } from '../../protocol/agent-settings.js';
import type { Scope } from '../../protocol/records.js';
import type { AgentFailure } from '../agents/failure.js';
import type { AgentHost } from '../agents/host.js';
import type { Rules } from '../agents/policy.js';
import { CommandOutput } from '../command-output.js';
import type { MaskedLog, RunSecrets } from '../run-secrets.js';
import type { Approver } from './approver.js';
import type { AgentPermits } from './permits.js';
import type { Payer } from './turn.js';

const longestMessage = 2000;

/** Whoever an agent works for: an attempt at a step, or an entry of the queue. */
export interface Employer
  extends Pick<AgentHost, 'root' | 'signal' | 'concurrency' | 'launch' | 'processStarted' | 'processEnded'> {
  core: Core;
  /** With the model that was chosen. */
  route: AgentRoute & { name: string };
  rules: Rules;
  secrets: RunSecrets;
  log: MaskedLog;
  payer: Payer;
  /** Without one, what the policy would ask about is denied. */
  approver?: Approver;
  /** Throws a `Halt` unless the work may go on. */
  requireGrant(): void;
  /** Inside a write. */
  recordEvent(type: string, data: object): void;
}

export function hostOf(employer: Employer, permits: AgentPermits): AgentHost {
  return {
    ...employer,
    pipes: employer.core.pipes,
    killGraceMs: employer.core.settings.current.killGraceMs,
    openLog: (part) => new CommandOutput(employer, part),
    permit: (operation, signal) => permits.permit(operation, signal),
    whyRefused: () => permits.lastReason,
    beforeTool: () => employer.requireGrant(),
  };
}

export function describeFailure(secrets: RunSecrets, executor: Scope['executor'], failure: AgentFailure): string {
  // Masked before it is cut, so that no part of a secret stays.
  const message = secrets.mask(failure.message).slice(0, longestMessage).toWellFormed();
  const keychainAdvice =
    isMac && failure.reason === 'agent_login' ? `A login in a locked keychain can't be read. ${keychainRemedy}` : '';
  return [message, sandboxAdvice(executor, failure), keychainAdvice].filter(Boolean).join(' ').trim();
}

/** An agent that works in a terminal often fails in a sandbox, for a cause that it can't know. */
function sandboxAdvice(executor: Scope['executor'], { reason }: AgentFailure): string {
  if (executor.engine === 'process') {
    return '';
  }
  const sandbox = `The sandbox "${executor.name}"`;
  if (reason === 'agent_not_started') {
    return `${sandbox} hides your home: if the program or its Node is there, list that directory as \`readable\`.`;
  }
  if (reason === 'agent_login') {
    return `${sandbox} hides your home: if the login is there, list its directory as \`writable\`.`;
  }
  return executor.network ? '' : `${sandbox} has no network: an agent needs \`"network": true\` to reach its model.`;
}
