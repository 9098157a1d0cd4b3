import type { Core } from '../../core/core.js';
import type { Duty } from '../../core/handlers.js';
import { parseRestoreNote, restoreNoteName } from './restore-note.js';

/** Comes before every duty that can start work. If storage fails under it, nothing is granted, and the note stays. */
export function afterRestore(core: Core): Duty {
  return {
    async start() {
      const note = core.ledger.get<{ value: string }>('SELECT value FROM meta WHERE name = ?', restoreNoteName);
      if (!note) {
        return;
      }
      const { holdRestored } = await import('./hold-restored.js');
      await holdRestored(core, parseRestoreNote(note.value)).catch((error) => {
        if (core.readiness.ready) {
          throw error;
        }
      });
    },
    stop() {},
  };
}
