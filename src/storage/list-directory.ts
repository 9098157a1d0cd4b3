import { existsSync, readdirSync } from 'node:fs';

/** The names in a directory that may not have been made yet. */
export function listDirectory(directory: string): string[] {
  return existsSync(directory) ? readdirSync(directory) : [];
}
