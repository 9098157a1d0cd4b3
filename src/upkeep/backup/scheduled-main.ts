import { SalError } from '../../base/errors.js';
import { statePaths } from '../../base/state-paths.js';
import { createBackup } from './create.js';

/* Takes one scheduled backup, in a process of its own: closing the ledger's file in the daemon would drop its locks. */

const [state, keep] = process.argv.slice(2);
try {
  createBackup(statePaths(state), { reason: 'scheduled', keep: Number(keep) });
} catch (error) {
  console.error(SalError.from(error).message);
  process.exitCode = 1;
}
