import { Command, InvalidArgumentError } from 'commander';
import { version } from '../base/installation.js';
import { addAcp } from './commands/acp.js';
import { addAgents } from './commands/agents.js';
import { addApprovals } from './commands/approvals.js';
import { addArtifacts } from './commands/artifacts.js';
import { addBackup } from './commands/backup.js';
import { addCancel } from './commands/cancel.js';
import { addCompletion } from './commands/completion.js';
import { addConfig } from './commands/config.js';
import { addDaemon } from './commands/daemon.js';
import { addDb } from './commands/db.js';
import { addEffects } from './commands/effects.js';
import { addEvents } from './commands/events.js';
import { addAudit, addGraph } from './commands/graph.js';
import { addHost } from './commands/host.js';
import { addInbox } from './commands/inbox.js';
import { addJobs } from './commands/jobs.js';
import { addNotify } from './commands/notify.js';
import { addOccurrenceCommands } from './commands/occurrences.js';
import { addOutbox } from './commands/outbox.js';
import { addPlanCommands } from './commands/plans.js';
import { addActions, addExtensionLists, addPlugins } from './commands/plugins.js';
import { addQueue } from './commands/queue.js';
import { addRemote } from './commands/remote.js';
import { addResultCommands } from './commands/results.js';
import { addRun } from './commands/run.js';
import { addRuns } from './commands/runs.js';
import { addSchedules } from './commands/schedules.js';
import { addSecrets } from './commands/secrets.js';
import { addSession } from './commands/session.js';
import { addStatus } from './commands/status.js';
import { addStorageCommands } from './commands/storage.js';
import { addTasks } from './commands/tasks.js';
import { addTemporal } from './commands/temporal.js';
import { addUi } from './commands/ui.js';
import { addUsage } from './commands/usage.js';
import { addWeb } from './commands/web.js';
import { examples, helpStyle } from './help.js';

type Adder = [names: string[], add: (program: Command) => void];

/** The sections of the help, in order. Each function adds the top-level commands that are named beside it. */
const sections: Record<string, Adder[]> = {
  'Run work:': [
    [['run'], addRun],
    [['status'], addStatus],
    [['runs'], addRuns],
    [['ui'], addUi],
    [['web'], addWeb],
    [['logs', 'wait', 'continue', 'retry', 'reply', 'accept'], addOccurrenceCommands],
    [['cancel'], addCancel],
    [['diff', 'apply', 'get'], addResultCommands],
    [['init', 'check'], addPlanCommands],
    [['schedules'], addSchedules],
    [['usage'], addUsage],
  ],
  'Answer what needs you:': [
    [['inbox'], addInbox],
    [['approvals'], addApprovals],
    [['effects'], addEffects],
  ],
  'Work with the records behind a run:': [
    [['session'], addSession],
    [['tasks'], addTasks],
    [['jobs'], addJobs],
    [['events'], addEvents],
  ],
  'Queue work on project files:': [
    [['graph'], addGraph],
    [['audit', 'audits'], addAudit],
    [['actions'], addActions],
    [['queue'], addQueue],
    [['plugins'], addPlugins],
    [['adapters', 'detectors', 'rules', 'renderers'], addExtensionLists],
  ],
  'Set up:': [
    [['config'], addConfig],
    [['agents'], addAgents],
    [['secrets'], addSecrets],
    [['notify'], addNotify],
    // `complete` is left unnamed, because it needs all the others built.
    [['completion'], addCompletion],
  ],
  'Look after the host:': [
    [['daemon'], addDaemon],
    [['host'], addHost],
    [['du', 'prune', 'health', 'doctor'], addStorageCommands],
    [['artifacts'], addArtifacts],
    [['backup'], addBackup],
    [['db'], addDb],
  ],
  'Connect from elsewhere:': [
    [['remote', 'bridge'], addRemote],
    [['acp'], addAcp],
    [['temporal'], addTemporal],
    [['outbox'], addOutbox],
  ],
};

/** Given the first word of a command line, builds only what that word needs, which makes every call quicker. */
export function buildProgram(firstWord?: string): Command {
  const program = new Command('sal')
    .description('Run commands and coding agents unattended: durably, in a private copy, checked.')
    .version(version, '-V, --version', 'print the version')
    .option('--state <dir>', "the state directory (default: SAL_STATE, or the platform's)", stateDirectory)
    .option('--json', 'print JSON')
    .configureHelp(helpStyle)
    .helpOption('-h, --help', 'show this help')
    .addHelpText('after', examples)
    .configureOutput({ outputError: () => {} })
    .exitOverride();
  const isNamed = ([names]: Adder) => names.includes(firstWord ?? '');
  const needsAll = !Object.values(sections).flat().some(isNamed);
  for (const [heading, adders] of Object.entries(sections)) {
    program.commandsGroup(heading);
    for (const [, add] of needsAll ? adders : adders.filter(isNamed)) {
      add(program);
    }
  }
  return program;
}

/** Otherwise `db reset --state --yes` would report success in a directory named `--yes`. */
function stateDirectory(text: string): string {
  if (text.startsWith('-')) {
    throw new InvalidArgumentError('It must be a directory, and looks like an option.');
  }
  return text;
}
