import { actionQueue } from '../audit/queue/handlers.js';
import type { Core } from '../core/core.js';
import type { Duty, Handlers } from '../core/handlers.js';
import { inboxHandlers } from '../core/inbox/handlers.js';
import { sessionHandlers } from '../drafts/session-handlers.js';
import { effectHandlers } from '../execute/connectors/handlers.js';
import { EffectLookups } from '../execute/connectors/lookups.js';
import { Runner } from '../execute/runner.js';
import type { Methods } from '../protocol/methods.js';
import { approvalLapse } from '../runs/approvals/lapse.js';
import { approvalHandlers } from '../runs/handlers/approvals.js';
import { listingHandlers } from '../runs/handlers/listing.js';
import { occurrenceHandlers } from '../runs/handlers/occurrences.js';
import { recoveryHandlers } from '../runs/handlers/recovery.js';
import { resultHandlers } from '../runs/handlers/results.js';
import { runFileHandlers } from '../runs/handlers/run-files.js';
import { taskHandlers } from '../runs/handlers/tasks.js';
import { usageHandlers } from '../runs/handlers/usage.js';
import { logStartsAndEnds } from '../runs/log-lines.js';
import { waking } from '../runs/waking.js';
import { jobHandlers } from '../triggers/job-handlers.js';
import { restartHandlers } from '../triggers/restart-handlers.js';
import { scheduleTemplates } from '../triggers/schedules/admission.js';
import { declarationHandlers } from '../triggers/schedules/declarations.js';
import { expectations } from '../triggers/schedules/expectations.js';
import { scheduleHandlers } from '../triggers/schedules/handlers.js';
import { Scheduler } from '../triggers/schedules/scheduler.js';
import { Staging } from '../triggers/schedules/staging.js';
import { timelineHandlers } from '../triggers/schedules/timeline.js';
import { Watches } from '../triggers/watch/watches.js';
import { afterRestore } from '../upkeep/backup/after-restore.js';
import { backupHandlers } from '../upkeep/backup/handlers.js';
import { ScheduledBackups } from '../upkeep/backup/scheduled.js';
import { Heartbeat } from '../upkeep/health/heartbeat.js';
import { Notifier } from '../upkeep/notify/notifier.js';
import { FailureCloser } from '../upkeep/retention/close-failures.js';
import { Retention } from '../upkeep/retention/retention.js';
import { daemonHandlers, type Lifetime } from './daemon-handlers.js';

/** The daemon's parts. All of them listen for signals before the first duty starts, and duties start in order. */
export function assemble(core: Core, lifetime: Lifetime) {
  const staging = new Staging(core);
  const runner = new Runner(core, scheduleTemplates(core, staging));
  const notifier = new Notifier(core);
  const retention = new Retention(core);
  const lookups = new EffectLookups(core);
  const queue = actionQueue(core);
  logStartsAndEnds(core);
  const duties: Duty[] = [
    afterRestore(core),
    runner,
    approvalLapse(core),
    waking(core),
    lookups,
    new Scheduler(core, staging),
    new Watches(core),
    expectations(core),
    notifier,
    retention,
    new FailureCloser(core),
    new ScheduledBackups(core),
    new Heartbeat(core),
    ...queue.duties,
  ];
  const handlers: Handlers<Methods> = {
    ...daemonHandlers(core, lifetime, runner.claims),
    ...sessionHandlers(core),
    ...taskHandlers(core),
    ...jobHandlers(core),
    ...recoveryHandlers(core),
    ...usageHandlers(core),
    ...listingHandlers(core, runner.claims),
    ...occurrenceHandlers(core, runner.claims),
    ...restartHandlers(core),
    ...resultHandlers(core),
    ...runFileHandlers(core),
    ...scheduleHandlers(core),
    ...declarationHandlers(core),
    ...timelineHandlers(core),
    ...inboxHandlers(core),
    ...queue.handlers,
    ...notifier.handlers,
    ...retention.handlers,
    ...backupHandlers(core),
    ...approvalHandlers(core),
    ...effectHandlers(core, lookups),
  };
  return { duties, handlers, runner };
}
