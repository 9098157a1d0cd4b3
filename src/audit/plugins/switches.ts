import { existsSync } from 'node:fs';
import { readText } from '../../base/documents.js';
import { messageOf, SalError } from '../../base/errors.js';
import * as z from '../../base/zod.js';
import { rewriteFile } from '../../storage/rewrite-file.js';
import type { FailureStatus } from './failure.js';
import { pluginPlaces } from './places.js';

export interface Switch {
  status: 'enabled' | 'disabled' | FailureStatus;
  reason: string | null;
  /** The kinds of its extensions when it last worked. A fault keeps them, and `sal plugins disable` clears them. */
  kinds: string[];
}

const mostBytes = 4 * 1024 * 1024;
const position = z
  .object({ status: z.string(), reason: z.string().nullable(), kinds: z.array(z.string()).optional() })
  // Where the kinds were not noted, any enabled plugin may have rules, and one whose rule failed has.
  .transform(({ status, reason, kinds }) => ({
    status,
    reason,
    kinds: kinds ?? (status === 'enabled' || reason?.startsWith('the rule ') ? ['rule'] : []),
  }));
const switchesFile = z.object({
  version: z.literal(1),
  plugins: z.record(z.string(), position),
});

/** Whether the findings of a check depend on the plugin. */
export function isJudge({ kinds }: Switch): boolean {
  return kinds.some((kind) => ['adapter', 'detector', 'rule'].includes(kind));
}

/** By the real path of each plugin's folder, in the order in which they were switched. */
export function readSwitches(state: string): Record<string, Switch> {
  const path = pluginPlaces(state).switches;
  try {
    const plugins = existsSync(path) ? switchesFile.parse(JSON.parse(readText(path, mostBytes))).plugins : {};
    return plugins as Record<string, Switch>;
  } catch (error) {
    const cause = error instanceof z.ZodError ? 'it is not in a format that this build knows' : messageOf(error);
    throw new SalError('damaged', `Can't read ${path}: ${cause}.`, 'Remove it, and enable your plugins again.');
  }
}

export function setSwitch(state: string, directory: string, position: Switch): void {
  rewriteSwitches(state, ({ [directory]: _earlier, ...others }) => ({ ...others, [directory]: position }));
}

/** For a plugin that has been edited since it was enabled. It keeps its place in the order of loading. */
export function noteKinds(state: string, directory: string, kinds: string[]): void {
  rewriteSwitches(state, (all) =>
    all[directory]?.status === 'enabled' ? { ...all, [directory]: { ...all[directory], kinds } } : all,
  );
}

function rewriteSwitches(state: string, change: (all: Record<string, Switch>) => Record<string, Switch>): void {
  rewriteFile(
    pluginPlaces(state).switches,
    () => `${JSON.stringify({ version: 1, plugins: change(readSwitches(state)) }, null, 2)}\n`,
  );
}
