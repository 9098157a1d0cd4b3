import type { Core } from '../../core/core.js';
import type { Duty } from '../../core/handlers.js';
import { Provisioner } from './provisioner.js';
import { Scheduler } from './scheduler.js';
import { Staging } from './staging.js';

export function scheduleDuties(core: Core): Duty[] {
  const staging = new Staging(core);
  return [new Provisioner(core, staging), new Scheduler(core, staging)];
}
