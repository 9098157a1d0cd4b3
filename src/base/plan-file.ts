import { readFileSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import { limits } from './limits.js';

/** The file that a plan was read from, and its hash then. */
export interface PlanFile {
  path: string;
  sha256: string;
}

/** Undefined for what can't be read again, such as a pipe. */
export function planFileOf(name: string): PlanFile | undefined {
  try {
    const stats = statSync(name);
    const isLasting =
      name !== '-' &&
      stats.isFile() &&
      stats.size <= limits.documentBytes &&
      !/^\/(dev|proc)\/(fd|std|self)/.test(name);
    const { hash } = process.getBuiltinModule('node:crypto');
    return isLasting ? { path: resolve(name), sha256: hash('sha256', readFileSync(name)) } : undefined;
  } catch {
    return undefined;
  }
}

/** A file that has gone is not edited: the schedule has its own copy of the plan. */
export function isEdited(file: PlanFile | null | undefined): boolean {
  const present = file && planFileOf(file.path);
  return present ? present.sha256 !== file.sha256 : false;
}

export function editedWarning(name: string, { path }: PlanFile): string {
  return `${path} has been edited since the schedule ${JSON.stringify(name)} was bound, which still runs the old plan.`;
}

export const editedRemedy = 'Run `sal schedules sync`, or `sal schedules replace NAME PLAN`.';
