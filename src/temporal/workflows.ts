/* Each function that this module exports is a workflow type of the worker. */
export { salRun } from './calls.js';
