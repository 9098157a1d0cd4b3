import { SalError } from '../base/errors.js';
import { statePaths } from '../base/state-paths.js';
import { tellParent } from '../base/tell-parent.js';
import { supervise } from './supervise.js';

/* The supervisor in the background. Whoever started it hears how the start went, and then hangs up. */

try {
  await supervise(statePaths(process.argv[2]), { onListening: () => tellParent({}) });
  process.exit(0);
} catch (caught) {
  const error = SalError.from(caught);
  await tellParent({ error });
  process.exit(error.exitCode);
}
