import { mkdirSync } from 'node:fs';
import { applyResult } from './apply.js';
import { auditRoot, clearCheckOutputs, sealRoot } from './audit-root.js';
import { capture } from './capture.js';
import { auditCleanRoot, layResult, makeCleanRoot } from './clean-root.js';
import type { FileContext } from './context.js';
import { findDeliverables } from './deliverables.js';
import type { CheckoutRequest } from './git/checkout.js';
import { findKeyFiles } from './kept/key-files.js';
import { collectOutputs } from './kept/outputs.js';
import { listRunFiles, readStoredFile } from './kept/run-files.js';
import { storeLayer } from './kept/store-layer.js';
import { layOver } from './layers.js';
import { provision, stageRoot } from './provision.js';
import { readWorkspaceText } from './read-text.js';
import { measure, remove, removeAll } from './reclaim.js';
import { freezeResult, settleRoot } from './settle.js';
import { retireRoots } from './spares/reuse.js';
import { dropSpares } from './spares/shelf.js';
import { sweepPacks } from './store/sweep.js';
import { weighAdded, weighArtifacts } from './store/weigh.js';
import { unpackResult } from './unpack-result.js';
import { listWatched } from './watched-files.js';
import type { PatchRequest } from './write-patch.js';
import { measureWritten, undoWritten } from './written-files.js';

/** The work on files that runs off the daemon's event loop. Each is synchronous from its first write to its last. */
export const operations = {
  capture,
  stageRoot,
  provision,
  retireRoots,
  findKeyFiles,
  storeLayer,
  layOver,
  settleRoot,
  freezeResult,
  auditRoot,
  sealRoot,
  clearCheckOutputs,
  makeCleanRoot,
  layResult,
  auditCleanRoot,
  findDeliverables,
  collectOutputs,
  listRunFiles,
  readStoredFile,
  applyResult,
  unpackResult,
  makeScratch: (_context: FileContext, { path }: { path: string }) => mkdirSync(path, { mode: 0o700 }),
  measure,
  weighAdded,
  weighArtifacts,
  sweepPacks,
  remove,
  removeAll,
  readWorkspaceText,
  listWatched,
  measureWritten,
  undoWritten,
  dropAllSpares: ({ paths }: FileContext, _request: object) => dropSpares(paths),
  checkOut: async (_context: FileContext, request: CheckoutRequest) =>
    (await import('./git/checkout.js')).checkOut(request),
  writePatch: async (context: FileContext, request: PatchRequest) =>
    (await import('./write-patch.js')).writePatch(context, request),
};

export type Operations = typeof operations;
