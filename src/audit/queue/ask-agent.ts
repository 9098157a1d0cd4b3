import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Core } from '../../core/core.js';
import { recordEvent } from '../../core/events.js';
import { reportFailure } from '../../core/report.js';
import { writeFiles } from '../../core/required-files.js';
import { describeFailure, type Employer, hostOf } from '../../execute/agent-step/employer.js';
import { AgentPermits } from '../../execute/agent-step/permits.js';
import { takeTurn } from '../../execute/agent-step/turn.js';
import { converse } from '../../execute/agents/conversation.js';
import { AgentFailure } from '../../execute/agents/failure.js';
import { launchAt, requireWorkingExecutor, type Site } from '../../execute/launch.js';
import { openLog } from '../../execute/masked-log.js';
import { RunSecrets } from '../../execute/run-secrets.js';
import type { Entry } from '../../protocol/queue.js';
import { Halt } from '../../runs/halt.js';
import { noteRefusal } from '../../runs/spent-routes.js';
import { type AgentWork, requireScope } from './agent-work.js';
import { entryPayer } from './budget.js';
import { stopDrain } from './drain-records.js';
import { getEntry } from './entries.js';
import { reportInReply } from './report-in-reply.js';

/** Every later entry would fail in the same way, and for good. */
const lasting = ['agent_not_started', 'agent_login', 'agent_quota', 'executor_unavailable', 'secret_missing'];

/** Gives a job file to an agent in an empty directory of its own, and returns the report in its reply, unchecked. */
export async function askAgent(core: Core, entry: Entry & { file: string }, work: AgentWork, signal: AbortSignal) {
  const job = await readFile(entry.file, 'utf8');
  const root = join(core.paths.scratch, entry.id);
  const secrets = new RunSecrets(core.paths.state);
  const requireGrant = () => {
    signal.throwIfAborted();
    requireScope(core, work);
  };
  const binding = { ...work, workspace: { source: entry.project, tree_digest: null } };
  const site = { core, secrets, requireGrant, binding };
  const employer: Employer = {
    ...site,
    root,
    signal,
    route: { ...work.agent, model: work.plan.model ?? work.agent.model },
    rules: { policy: work.policy, root },
    log: openLog(core, entry.id, secrets, true),
    payer: entryPayer(core, entry),
    concurrency: work.plan.limits.concurrency,
    launch: (spec) => launchAt(site, { ...spec, root }, { SAL_ENTRY_ID: entry.id }),
    recordEvent: (type, data) => recordEvent(core, type, {}, { entry_id: entry.id, ...data }),
    processStarted: (leader) => core.signals.emit('group', leader, true),
    processEnded: (leader) => core.signals.emit('group', leader, false),
  };
  await writeFiles(core, 'makeScratch', { path: root });
  try {
    await requireWorkingExecutor(site, root);
    const host = hostOf(employer, new AgentPermits(employer));
    const { reply, stopReason } = await converse(host, (conversation) => takeTurn(employer, conversation, job));
    if (stopReason !== 'end_turn') {
      throw new Error(`The agent stopped early: ${stopReason}.`);
    }
    // JSON has many ways to escape a secret, and only one of them is left once the report is written out again.
    return reportInReply(secrets.mask(JSON.stringify(reportInReply(secrets.mask(reply)))));
  } catch (error) {
    throw await noteFailure(site, employer.route, entry, error);
  } finally {
    employer.log.flush();
    employer.log.close();
    await core.files.run('remove', { path: root }).catch((error) => reportFailure(`Removing ${root}`, error));
  }
}

/** Tells the entry's drain and the route's runs what they need to know, and returns the error for the entry. */
async function noteFailure(site: Site, route: Employer['route'], entry: Entry, error: unknown) {
  const { core } = site;
  const failure = error instanceof AgentFailure ? error : undefined;
  const stop = error instanceof Halt && error.stop.kind === 'trouble' ? error.stop : undefined;
  const reason = (failure ?? stop)?.reason;
  if (reason === undefined) {
    return error;
  }
  const message = failure ? describeFailure(site, route, failure) : stop?.message;
  // Before its prompt, an agent has heard nothing of the entry: what it refuses is its setup, such as the model.
  if (lasting.includes(reason) || (reason === 'agent_error' && !getEntry(core, entry.id).usage)) {
    await core.ledger.write(() => {
      stopDrain(core, entry.drain_id, 'agent', message);
      if (reason === 'agent_quota') {
        noteRefusal(core, route, core.clock.now(), failure?.resetsAt);
      }
    });
  }
  return new Error(`${reason}: ${message}`);
}
