import { query } from './method.js';

export const backupMethods = {
  /** Keeps every artifact from being pruned until this connection closes. The caller makes the copy. */
  'backup.hold': query({}).returns<{ hold: { expires_at: number } }>(),
};
