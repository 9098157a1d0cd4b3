/** A workspace whose test fails until `sum.js` is `repaired`. */
export const brokenSum = {
  'sum.js': 'module.exports = (a, b) => a - b;\n',
  'test/sum.js': `require('node:assert').equal(require('../sum.js')(2, 3), 5, 'two and three make five');\n`,
};

export const repaired = 'module.exports = (a, b) => a + b;\n';

export function repairPlan(agent, fields = {}) {
  return {
    objective: 'Repair addition',
    constraints: ['Keep the public API'],
    agent,
    steps: [{ key: 'repair', instruction: 'Make the failing test pass.', checks: ['suite'] }],
    acceptance: [{ key: 'suite', command: 'node test/sum.js' }],
    protect: ['test/**'],
    ...fields,
  };
}
