import { statSync } from 'node:fs';
import { readText } from '../base/documents.js';
import { limits } from '../base/limits.js';
import type { StatePaths } from '../base/state-paths.js';
import { validate } from '../base/validation.js';
import { readSettings } from '../core/settings/settings-file.js';
import { resolveScope } from '../drafts/scope.js';
import { type Plan, plan } from '../protocol/plan.js';

/** Applies the daemon's own rules, with no daemon. */
export function checkPlan(written: unknown, file: string, paths: StatePaths): Plan {
  const checked = validate(plan, written, `plan in ${file}`);
  resolveScope(checked, readSettings(paths.settings));
  return checked;
}

/** Whether a file is a sal.yaml, and no plan. A pipe can be read only once, so it is taken for a plan. */
export function declaresSchedules(file: string): boolean {
  const isFile = file !== '-' && statSync(file, { throwIfNoEntry: false })?.isFile();
  return (
    Boolean(isFile) &&
    /^(schedules|['"]schedules['"]|(?<![\s\S])\s*\{[^{]*?["']?schedules["']?)\s*:/m.test(
      readText(file, limits.scheduleFileBytes),
    )
  );
}
