import type { StatePaths } from '../base/state-paths.js';
import { Artifact, withResult } from './artifacts.js';
import { changesBetween } from './entries.js';

export type SavedChanges = ReturnType<typeof openResult>;

/** A result artifact, beside the capture that it changes. */
export function openResult(paths: StatePaths, digest: string) {
  const result = new Artifact(paths, digest);
  const base = new Artifact(paths, result.manifest.base ?? digest);
  const changes = changesBetween(base.manifest.entries, withResult(base.manifest.entries, result.manifest));
  return { base, result, changes };
}
