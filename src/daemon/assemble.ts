import { approvalHandlers } from '../approvals/handlers.js';
import { ApprovalLapse } from '../approvals/lapse.js';
import { afterRestore } from '../backup/after-restore.js';
import { backupHandlers } from '../backup/handlers.js';
import type { Core } from '../core/core.js';
import type { Duty, Handlers } from '../core/handlers.js';
import { inboxHandlers } from '../inbox/handlers.js';
import { jobHandlers } from '../jobs/job-handlers.js';
import { taskHandlers } from '../jobs/task-handlers.js';
import { Notifier } from '../notify/notifier.js';
import type { Methods } from '../protocol/methods.js';
import { actionQueue } from '../queue/handlers.js';
import { Retention } from '../retention/retention.js';
import { effectHandlers } from '../runs/effects/handlers.js';
import { EffectLookups } from '../runs/effects/lookups.js';
import { occurrenceHandlers } from '../runs/occurrence-handlers.js';
import { recoveryHandlers } from '../runs/recovery-controls.js';
import { resultHandlers } from '../runs/result-handlers.js';
import type { Runner } from '../runs/runner.js';
import { scheduleDuties } from '../schedules/duties.js';
import { scheduleHandlers } from '../schedules/handlers.js';
import { sessionHandlers } from '../tasks/session-handlers.js';
import { daemonHandlers, type Lifetime } from './daemon-handlers.js';

/** The daemon's parts. All of them listen for signals before the first duty starts, and duties start in order. */
export function assemble(core: Core, runner: Runner, lifetime: Lifetime) {
  const notifier = new Notifier(core);
  const retention = new Retention(core);
  const lookups = new EffectLookups(core);
  const queue = actionQueue(core);
  const duties: Duty[] = [
    afterRestore(core),
    runner,
    new ApprovalLapse(core),
    lookups,
    ...scheduleDuties(core),
    notifier,
    retention,
    ...queue.duties,
  ];
  const handlers: Handlers<Methods> = {
    ...daemonHandlers(core, lifetime),
    ...sessionHandlers(core),
    ...taskHandlers(core),
    ...jobHandlers(core),
    ...recoveryHandlers(core),
    ...occurrenceHandlers(core),
    ...resultHandlers(core),
    ...scheduleHandlers(core),
    ...inboxHandlers(core),
    ...queue.handlers,
    ...notifier.handlers,
    ...retention.handlers,
    ...backupHandlers(core),
    ...approvalHandlers(core),
    ...effectHandlers(core, lookups),
  };
  return { duties, handlers };
}
