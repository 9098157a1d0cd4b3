import { keychainRemedy } from '../../base/mac-access.js';
import { isMac } from '../../base/platform.js';
import type { Core } from '../../core/core.js';
import type { AgentRoute, NamedRoute } from '../../protocol/agent-settings.js';
import type { AgentFailure } from '../agents/failure.js';
import type { AgentHost } from '../agents/host.js';
import type { Rules } from '../agents/policy.js';
import { CommandOutput } from '../command-output.js';
import type { Site } from '../launch.js';
import type { MaskedLog } from '../masked-log.js';
import type { RunSecrets } from '../run-secrets.js';
import type { Approver } from './approver.js';
import type { AgentPermits } from './permits.js';
import { sandboxAdvice } from './sandbox-advice.js';
import type { Payer } from './turn.js';

const longestMessage = 2000;

/** Whoever an agent works for: an attempt at a step, or an entry of the queue. */
export interface Employer
  extends Pick<AgentHost, 'root' | 'signal' | 'concurrency' | 'launch' | 'processStarted' | 'processEnded'> {
  core: Core;
  /** With the model that was chosen. */
  route: NamedRoute;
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

export function describeFailure(site: Site, route: AgentRoute, failure: AgentFailure): string {
  // Masked before it is cut, so that no part of a secret stays.
  const message = site.secrets.mask(failure.message).slice(0, longestMessage).toWellFormed();
  const keychainAdvice =
    isMac && failure.reason === 'agent_login' ? `A login in a locked keychain can't be read. ${keychainRemedy}` : '';
  return [message, sandboxAdvice(site, route, failure), keychainAdvice].filter(Boolean).join(' ').trim();
}
