import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { syncAll } from '../../storage/durable.js';
import type { Git } from './run-git.js';

/** Git syncs neither the directories of objects and references nor the end of a reftable, so a power cut can take them. */
export async function syncBranches(git: Git): Promise<void> {
  const top = await git.commonDirectory();
  const reftable = join(top, 'reftable');
  const references = existsSync(reftable) ? withTables(reftable) : withDirectories(join(top, 'refs'), true);
  syncAll(top, [...withDirectories(join(top, 'objects'), false), ...references]);
}

function withTables(path: string): string[] {
  const tables = readdirSync(path).filter((name) => name.endsWith('.ref'));
  return [...tables.map((name) => join(path, name)), path];
}

function withDirectories(path: string, recursive: boolean): string[] {
  const directories = readdirSync(path, { withFileTypes: true, recursive }).filter((entry) => entry.isDirectory());
  return [...directories.map(({ parentPath, name }) => join(parentPath, name)), path];
}
