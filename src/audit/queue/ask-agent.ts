import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { messageOf } from '../../base/errors.js';
import { maskText, spellingsOf } from '../../base/masking.js';
import type { Core } from '../../core/core.js';
import { reportFailure } from '../../core/report.js';
import { writeFiles } from '../../core/required-files.js';
import { converse } from '../../execute/agents/conversation.js';
import { AgentFailure } from '../../execute/agents/failure.js';
import type { AgentHost } from '../../execute/agents/host.js';
import { decide } from '../../execute/agents/policy.js';
import { RunSecrets } from '../../execute/run-secrets.js';
import { confine, confinementOf } from '../../executors/engines.js';
import { accountEnvironment, definingEnvironment } from '../../executors/environment.js';
import type { AgentRoute } from '../../protocol/agent-settings.js';
import type { Entry } from '../../protocol/queue.js';
import { readSecrets, secretValues } from '../../storage/secrets-file.js';
import { reportInReply } from './report-in-reply.js';

export interface AgentChoice {
  route: AgentRoute;
  /** The caller's PATH and locale. */
  environment?: Record<string, string>;
}

const mostTerminals = 3;

/** Gives a job file to an agent in an empty directory of its own, and returns the report in its reply, unchecked. */
export async function askAgent(core: Core, entry: Entry & { file: string }, agent: AgentChoice, signal: AbortSignal) {
  const job = await readFile(entry.file, 'utf8');
  const spellings = [...readSecrets(core.paths.state).values()].flatMap(({ value }) => spellingsOf(value));
  const root = join(core.paths.scratch, entry.id);
  await writeFiles(core, 'makeScratch', { path: root });
  try {
    const host = hostFor(core, entry, agent, { root, signal });
    const { reply, stopReason } = await converse(host, (conversation) => conversation.prompt(job));
    if (stopReason !== 'end_turn') {
      throw new Error(`The agent stopped early: ${stopReason}.`);
    }
    return reportInReply(maskText(reply, spellings));
  } catch (error) {
    const reason = error instanceof AgentFailure ? `${error.reason}: ` : '';
    throw new Error(reason + maskText(messageOf(error), spellings));
  } finally {
    await core.files.run('remove', { path: root }).catch((error) => reportFailure(`Removing ${root}`, error));
  }
}

/** Nobody is there to approve anything, so what the default policy would ask about is denied. */
function hostFor(
  core: Core,
  entry: Entry,
  agent: AgentChoice,
  { root, signal }: Pick<AgentHost, 'root' | 'signal'>,
): AgentHost {
  const { killGraceMs, executors, policies } = core.settings.current;
  const { process: executor } = executors;
  const { default: policy } = policies;
  if (!executor || !policy) {
    throw new Error('The settings lack the default executor or policy.');
  }
  return {
    route: agent.route,
    root,
    signal,
    pipes: core.pipes,
    killGraceMs,
    concurrency: mostTerminals,
    launch({ command, cwd, env: own, secrets }) {
      const env = {
        ...accountEnvironment(),
        ...definingEnvironment(agent.environment),
        GIT_CEILING_DIRECTORIES: core.paths.scratch,
        ...executor.env,
        ...own,
        ...secretValues(core.paths.state, secrets),
        SAL_ENTRY_ID: entry.id,
        SAL_WORKER_ID: core.workerId,
      };
      return confine(
        { argv: command, cwd: join(root, cwd), env },
        executor,
        confinementOf(core.paths, root, entry.project),
      );
    },
    secrets: new RunSecrets(core.paths.state),
    openLog: () => ({ write() {}, end() {} }),
    permit: (operation) => decide(operation, { policy }) === 'allow',
    processStarted: (leader) => core.signals.emit('group', leader, true),
    processEnded: (leader) => core.signals.emit('group', leader, false),
  };
}
