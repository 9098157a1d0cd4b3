/** A plan that is one command. `more` is added to its step. */
export const oneStep = (command, more = {}) => ({ steps: [{ command, ...more }] });
