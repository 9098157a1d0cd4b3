import { dirname } from 'node:path';
import { syncAll } from '../storage/durable.js';
import { removeFile } from '../storage/removal.js';
import { contentOf } from './entries.js';
import { onDisk } from './file-names.js';
import { timestampSlackMs } from './read-steadily.js';
import type { ScannedEntry } from './scan.js';

/** The files that checks added, by path. Each stays out of the result until something else writes it. */
export type CheckOutputs = Record<string, string>;

/**
 * Marks files by their stamps, so that a step which writes the same bytes again makes the file its own. Returns once
 * a further write to any of them would get another stamp.
 */
export function markAsCheckOutputs(entries: ScannedEntry[]): CheckOutputs {
  const waitMs = entries.reduce((most, { ctimeMs }) => {
    const slackMs = timestampSlackMs(ctimeMs);
    return Math.max(most, Math.min(slackMs, ctimeMs + slackMs - Date.now()));
  }, 0);
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, waitMs);
  return Object.fromEntries(entries.map((entry) => [entry.path, entry.stamp]));
}

/** An earlier release recorded the content alone. */
export function isCheckOutput(outputs: CheckOutputs, entry: ScannedEntry): boolean {
  const mark = Object.hasOwn(outputs, entry.path) ? outputs[entry.path] : undefined;
  return mark !== undefined && (mark === entry.stamp || mark === contentOf(entry));
}

export function removeCheckOutputs(root: string, entries: ScannedEntry[]): void {
  for (const { location } of entries) {
    removeFile(onDisk(location));
  }
  syncAll(root, [...new Set(entries.map(({ location }) => dirname(location)))].map(onDisk));
}
