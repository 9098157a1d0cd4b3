import type { StatePaths } from '../base/state-paths.js';
import { validate } from '../base/validation.js';
import { readSettings } from '../core/settings/settings-file.js';
import { resolveScope } from '../drafts/binding.js';
import { type Plan, plan } from '../protocol/plan.js';

/** Applies the daemon's own rules, with no daemon. */
export function checkPlan(written: unknown, file: string, paths: StatePaths): Plan {
  const checked = validate(plan, written, `plan in ${file}`);
  resolveScope(checked, readSettings(paths.settings));
  return checked;
}
