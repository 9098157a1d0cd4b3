/* `sal-host/temporal`. Workflows import it, so it loads nothing of Node's. */
export { chooseHost, runOnHost, salRun } from './calls.js';
export type * from './contract.js';
export { failureTypes } from './contract.js';
