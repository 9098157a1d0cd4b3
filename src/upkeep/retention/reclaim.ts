import { existsSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { codeOf, SalError } from '../../base/errors.js';
import { newId } from '../../base/ids.js';
import type { Core } from '../../core/core.js';
import type { Amount } from '../../protocol/storage.js';
import { requireNoMounts, treesWithMounts } from '../../storage/mounts.js';
import { removeTree } from '../../storage/removal.js';
import { releaseReserve } from '../../storage/reserve.js';

/** How much is read, measured or deleted between two turns of the event loop. */
export const batchSize = 128;

export function sum(numbers: number[]): number {
  return numbers.reduce((total, number) => total + number, 0);
}

export function* batchesOf<T>(items: T[]): Generator<T[]> {
  for (let start = 0; start < items.length; start += batchSize) {
    yield items.slice(start, start + batchSize);
  }
}

export async function measure({ files }: Core, paths: string[]): Promise<number[]> {
  return paths.length > 0 ? files.run('measure', { paths }) : [];
}

/** Returns the paths that could not be removed. */
export async function removeAll({ files }: Core, paths: string[]): Promise<string[]> {
  return paths.length > 0 ? logged(await files.run('removeAll', { paths })) : [];
}

/** The same for roots, of which what is untouched is kept as spares. */
export async function retireAll({ files }: Core, roots: string[]): Promise<string[]> {
  return roots.length > 0 ? logged(await files.run('retireRoots', { roots })) : [];
}

function logged(failures: Record<string, string>): string[] {
  for (const [path, cause] of Object.entries(failures)) {
    console.error(`Removing ${path} failed: ${cause}`);
  }
  return Object.keys(failures);
}

/** Removes files and trees, unless this is a dry run, and adds what goes to `amount`. */
export async function reclaim(core: Core, paths: string[], amount: Amount, dryRun: boolean): Promise<void> {
  const sizes = await measure(core, paths);
  const failed = dryRun ? [] : await removeAll(core, paths);
  amount.count += paths.length - failed.length;
  amount.bytes += sum(sizes.filter((_size, index) => !failed.includes(paths[index] ?? '')));
}

/** The roots and scratch directories that no pass can remove, because something is mounted in them, and why. */
export function mountedTrees({ paths }: Pick<Core, 'paths'>): Map<string, SalError> {
  return new Map([...treesWithMounts(paths.roots), ...treesWithMounts(paths.scratch)]);
}

/** Takes a tree from its name in one step, so that nobody finds half of it there. Returns where it now is. */
export function setAside({ paths }: Core, path: string): string {
  requireNoMounts(path);
  const aside = join(paths.scratch, newId('pruned'));
  try {
    if (existsSync(path)) {
      renameSync(path, aside);
    }
  } catch (error) {
    // Even a new name can need a block.
    if (!['ENOSPC', 'EDQUOT'].includes(codeOf(error))) {
      throw error;
    }
    removeTree(path);
  }
  return aside;
}

export function isForLackOfSpace({ readiness }: Core, error: unknown): boolean {
  return error instanceof SalError && error.code === 'not_ready' && readiness.mayFreeSpace;
}

/** Makes a write that frees space. If there is no room even for that, it spends the reserve. */
export async function withReserve<T>(core: Core, write: () => Promise<T>): Promise<T> {
  try {
    return await write();
  } catch (error) {
    if (isForLackOfSpace(core, error) && releaseReserve(core.paths)) {
      return write();
    }
    throw error;
  }
}

export function writeToFree<T>(core: Core, change: () => T): Promise<T> {
  return withReserve(core, () => core.ledger.write(change, { evenIfUnready: true }));
}
