import { appendFileSync, renameSync, statSync } from 'node:fs';
import { printableLines } from '../base/printable.js';

const maxBytes = 1024 * 1024;

/** Appends to the log of the supervisor and daemon, which keeps two files of at most `maxBytes`. */
export function appendToHostLog(path: string, text: string): void {
  const entry = `${new Date().toISOString()} ${printableLines(text.trimEnd())}\n`;
  try {
    if ((statSync(path, { throwIfNoEntry: false })?.size ?? 0) + Buffer.byteLength(entry) > maxBytes) {
      renameSync(path, `${path}.1`);
    }
    appendFileSync(path, entry, { mode: 0o600 });
  } catch {
    // On a full disk the supervisor matters more than its log.
  }
}
