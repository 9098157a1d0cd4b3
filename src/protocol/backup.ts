import { absolutePath, mutation, query } from './method.js';

export const backupMethods = {
  /** Keeps every artifact from being pruned until this connection closes. The caller makes the copy. */
  'backup.hold': query({}).returns<{ hold: { expires_at: number } }>(),
  /** Drops the queue entries and plugin storage of a project, given by its real path, or of all. It takes no backup. */
  'db.reset': mutation({ project: absolutePath.optional() }).returns<{ entries: number }>(),
};
