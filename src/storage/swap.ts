import { existsSync, lstatSync, readdirSync, readFileSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { crashPoint } from '../base/crash-points.js';
import { makeDirectory, publish, removeTree, syncPath, writeDurably } from './durable.js';

/*
 * Replaces several entries of a directory as one. The replacements are built in `swap.partial/new`. Renaming that to
 * `swap` is the commit: before it nothing has changed, and after it whoever next holds the lock finishes the work.
 */

interface SwapPlan {
  /** What is moved away, whether or not it has a replacement. */
  names: string[];
  /** The name in `set-aside` of the directory that gets them. */
  aside: string;
}

export function setAsideDirectory(directory: string): string {
  return join(directory, 'set-aside');
}

export function isSwapUnfinished(directory: string): boolean {
  return existsSync(join(directory, 'swap'));
}

/** `build` fills a directory with synced replacements. The caller holds the lock. */
export function swap(directory: string, plan: SwapPlan, build: (staging: string) => void): void {
  const partial = join(directory, 'swap.partial');
  try {
    for (const needed of [setAsideDirectory(directory), join(partial, 'old'), join(partial, 'new')]) {
      makeDirectory(needed);
    }
    build(join(partial, 'new'));
    syncPath(join(partial, 'new'));
    writeDurably(join(partial, 'plan.json'), JSON.stringify(plan));
  } catch (error) {
    removeTree(partial);
    throw error;
  }
  crashPoint('swap-staged');
  publish(partial, join(directory, 'swap'));
  crashPoint('swap-committed');
  finishSwap(directory);
}

/** Completes a swap that was committed, and drops one that was not. It can be interrupted anywhere. */
export function finishSwap(directory: string): void {
  const partial = join(directory, 'swap.partial');
  const committed = join(directory, 'swap');
  if (existsSync(partial)) {
    removeTree(partial);
  }
  if (!existsSync(committed)) {
    return;
  }
  const old = join(committed, 'old');
  if (existsSync(old)) {
    const plan: SwapPlan = JSON.parse(readFileSync(join(committed, 'plan.json'), 'utf8'));
    moveAll(plan.names, directory, old, 'swap-moving-out');
    publish(old, join(setAsideDirectory(directory), plan.aside));
  }
  // Were `old` to come back after a power cut, the replacements would be taken for what they replace.
  syncPath(committed);
  crashPoint('swap-emptied');
  moveAll(readdirSync(join(committed, 'new')), join(committed, 'new'), directory, 'swap-moving-in');
  publish(committed, partial);
  removeTree(partial);
}

function moveAll(names: string[], from: string, to: string, pointAfterEach: string): void {
  for (const name of names.filter((each) => lstatSync(join(from, each), { throwIfNoEntry: false }))) {
    renameSync(join(from, name), join(to, name));
    crashPoint(pointAfterEach);
  }
  syncPath(to);
  syncPath(from);
}
