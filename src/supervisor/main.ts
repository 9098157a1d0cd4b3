import { SalError } from '../base/errors.js';
import { statePaths } from '../base/state-paths.js';
import { supervise } from './supervise.js';

/* The supervisor in the background. Whoever started it hears how the start went, and then hangs up. */

function report(outcome: object): Promise<unknown> {
  return new Promise((resolve) => (process.connected ? process.send?.(outcome, resolve) : resolve(undefined)));
}

try {
  await supervise(statePaths(process.argv[2]), { onListening: () => report({}) });
  process.exit(0);
} catch (caught) {
  const error = SalError.from(caught);
  await report({ error });
  process.exit(error.exitCode);
}
