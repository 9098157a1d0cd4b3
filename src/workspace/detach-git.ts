import { existsSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, relative, resolve } from 'node:path';
import { byPath, indexByPath } from './entries.js';
import { isWithin } from './file-names.js';
import { type ScannedEntry, scanEntry, scanTree } from './scan.js';

/** In the directory that worktrees share, these belong to the main worktree alone. */
const ofMainWorktree = /^([A-Z_]+|index|config\.worktree|logs\/HEAD|worktrees|modules|rebase-\w+|sequencer)$/;
/** In a linked worktree's own directory, these tie it to the original repository. */
const ties = /^(commondir|gitdir|locked)$/;

/**
 * Makes every repository in a capture stand alone, so that git in a root can't reach the original. A `.git` file or
 * link that leads out of the source becomes a directory with a copy of what it led to.
 */
export function detachGit(source: string, entries: ScannedEntry[], count: (entry: ScannedEntry) => void) {
  const warnings: string[] = [];
  const detached = entries.flatMap((entry) => {
    if (!entry.path.endsWith('.git') || basename(entry.path) !== '.git') {
      return [entry];
    }
    const gitDirectory = entry.type === 'directory' ? undefined : gitDirectoryOf(entry);
    if (!gitDirectory) {
      return [entry];
    }
    if (isWithin(source, gitDirectory)) {
      const pointer = `gitdir: ${relative(dirname(entry.location), gitDirectory)}\n`;
      return [entry.type === 'file' ? { ...entry, content: Buffer.from(pointer) } : entry];
    }
    warnings.push(`${entry.path} leads to ${gitDirectory}; the run gets a private copy of that repository.`);
    return copyRepository(entry.path, gitDirectory, count);
  });
  for (const entry of detached) {
    if (entry.type === 'file' && /(^|\/)\.git\/config(\.worktree)?$/.test(entry.path)) {
      entry.content = standaloneConfig(entry, !isWithin(source, entry.location));
    }
  }
  return { entries: warnings.length > 0 ? detached.sort(byPath) : detached, warnings };
}

function gitDirectoryOf(entry: ScannedEntry): string | undefined {
  const stats = statSync(entry.location, { throwIfNoEntry: false });
  if (stats?.isDirectory()) {
    return realpathSync(entry.location);
  }
  const pointer = stats?.isFile() && stats.size < 8192 ? readFileSync(entry.location, 'utf8') : '';
  const named = /^gitdir: (.+?)\s*$/.exec(pointer)?.[1];
  const directory = named && resolve(dirname(entry.location), named);
  return directory && existsSync(directory) ? realpathSync(directory) : undefined;
}

function copyRepository(path: string, gitDirectory: string, count: (entry: ScannedEntry) => void): ScannedEntry[] {
  const scan = (top: string, leftOut: RegExp) => {
    const visit = (entry: ScannedEntry) => {
      count(entry);
      return !leftOut.test(entry.path.slice(path.length + 1));
    };
    return scanTree(top, { visit }, path);
  };
  const commonFile = join(gitDirectory, 'commondir');
  const common = existsSync(commonFile) && resolve(gitDirectory, readFileSync(commonFile, 'utf8').trim());
  const shared = common ? scan(common, ofMainWorktree) : [];
  const top = scanEntry(path, gitDirectory);
  return [...indexByPath([...(top ? [top] : []), ...shared, ...scan(gitDirectory, ties)]).values()];
}

/** Undefined where the file can stay as it is. */
function standaloneConfig(entry: ScannedEntry, wasCopied: boolean): Buffer | undefined {
  const original = readFileSync(entry.location, 'latin1');
  const config = original.replace(/^[ \t]*worktree[ \t]*=[ \t]*"?(.*)$/gim, (line, value: string) =>
    wasCopied || isAbsolute(value) ? '' : line,
  );
  const standalone = wasCopied ? config.replace(/^([ \t]*bare[ \t]*=[ \t]*)true/gim, '$1false') : config;
  return standalone === original ? undefined : Buffer.from(standalone, 'latin1');
}
