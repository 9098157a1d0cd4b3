import { Command } from 'commander';
import { version } from '../base/installation.js';
import { addAcp } from './commands/acp.js';
import { addAgents } from './commands/agents.js';
import { addApprovals } from './commands/approvals.js';
import { addBackup } from './commands/backup.js';
import { addCompletion } from './commands/completion.js';
import { addConfig } from './commands/config.js';
import { addDaemon } from './commands/daemon.js';
import { addDb } from './commands/db.js';
import { addEffects } from './commands/effects.js';
import { addEvents } from './commands/events.js';
import { addActions, addAudit, addGraph, addPlugins } from './commands/graph.js';
import { addHost } from './commands/host.js';
import { addInbox } from './commands/inbox.js';
import { addJobs } from './commands/jobs.js';
import { addOccurrenceCommands } from './commands/occurrences.js';
import { addOutbox } from './commands/outbox.js';
import { addPlanCommands } from './commands/plans.js';
import { addQueue } from './commands/queue.js';
import { addRemote } from './commands/remote.js';
import { addResultCommands } from './commands/results.js';
import { addRun } from './commands/run.js';
import { addSchedules } from './commands/schedules.js';
import { addSecrets } from './commands/secrets.js';
import { addSession } from './commands/session.js';
import { addStatus } from './commands/status.js';
import { addNotify, addStorageCommands } from './commands/storage.js';
import { addTasks } from './commands/tasks.js';
import { addUi } from './commands/ui.js';

/** In the order of the help. Each adds the top-level commands that are named beside it. */
const groups: [names: string[], add: (program: Command) => void][] = [
  [['run'], addRun],
  [['status'], addStatus],
  [['ui'], addUi],
  [['logs', 'wait', 'cancel', 'continue', 'retry'], addOccurrenceCommands],
  [['diff', 'apply'], addResultCommands],
  [['init', 'check'], addPlanCommands],
  [['schedules'], addSchedules],
  [['inbox'], addInbox],
  [['approvals'], addApprovals],
  [['effects'], addEffects],
  [['events'], addEvents],
  [['session'], addSession],
  [['tasks'], addTasks],
  [['jobs'], addJobs],
  [['secrets'], addSecrets],
  [['agents'], addAgents],
  [['graph'], addGraph],
  [['audit'], addAudit],
  [['actions'], addActions],
  [['queue'], addQueue],
  [['plugins'], addPlugins],
  [['config'], addConfig],
  [['notify'], addNotify],
  [['du', 'prune', 'doctor'], addStorageCommands],
  [['backup'], addBackup],
  [['db'], addDb],
  [['daemon'], addDaemon],
  [['host'], addHost],
  [['remote', 'bridge'], addRemote],
  [['outbox'], addOutbox],
  [['acp'], addAcp],
  // `complete` is left unnamed, because it needs all the others built.
  [['completion'], addCompletion],
];

/** Given the first word of a command line, builds only what that word needs, which makes every call quicker. */
export function buildProgram(firstWord?: string): Command {
  const program = new Command('sal')
    .description('Run commands and coding agents unattended: durably, in a private copy, and checked.')
    .version(version)
    .option('--state <dir>', "the state directory (default: SAL_STATE, or the platform's)")
    .option('--json', 'print JSON')
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({ outputError: () => {} })
    .exitOverride();
  const needed = groups.filter(([names]) => names.includes(firstWord ?? ''));
  for (const [, add] of needed.length > 0 ? needed : groups) {
    add(program);
  }
  return program;
}
