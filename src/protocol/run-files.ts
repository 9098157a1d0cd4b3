import * as z from '../base/zod.js';
import type { RunFile } from '../workspace/kept/run-files.js';
import { type Chunk, id, offset, type Page, query, text } from './method.js';

export type { RunFile };

const artifact = z.string().regex(/^v1:[0-9a-f]{64}$/, 'must be the digest of an artifact');

export const runFileMethods = {
  /** Pass the first page's `outputs` when asking for the next, so that all pages are of one list. */
  'occurrences.files': query({ occurrence_id: id, offset, outputs: artifact.nullable().optional() }).returns<
    Page<RunFile> & { outputs: string | null; warnings: string[] }
  >(),
  'artifacts.read': query({ artifact, path: text.min(1), offset }).returns<Chunk & { size: number }>(),
};
