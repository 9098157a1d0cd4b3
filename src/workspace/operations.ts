import { mkdirSync } from 'node:fs';
import { applyResult } from './apply.js';
import { capture } from './capture.js';
import type { FileContext } from './context.js';
import { provision, stageRoot } from './provision.js';
import { readWorkspaceText } from './read-text.js';
import { measure, remove, removeAll } from './reclaim.js';
import { auditRoot, findDeliverables, freezeResult, settleRoot } from './settle.js';
import { unpackResult } from './unpack-result.js';

/** The work on files that runs off the daemon's event loop. Each is synchronous from its first write to its last. */
export const operations = {
  capture,
  stageRoot,
  provision,
  settleRoot,
  freezeResult,
  auditRoot,
  findDeliverables,
  applyResult,
  unpackResult,
  makeScratch: (_context: FileContext, { path }: { path: string }) => mkdirSync(path, { mode: 0o700 }),
  measure,
  remove,
  removeAll,
  readWorkspaceText,
  writePatch: async (context: FileContext, request: { result: string; destination: string }) =>
    (await import('./write-patch.js')).writePatch(context, request),
};

export type Operations = typeof operations;
