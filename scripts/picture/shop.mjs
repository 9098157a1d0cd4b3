/* A small project, and what a scripted agent does to it. */

const cart = `import { taxRate } from './tax.js';

/** The price of a cart, in cents. */
export function total(items, country) {
  let sum = 0;
  for (const item of items) {
    sum += item.price * item.count;
  }
  return sum * (1 + taxRate(country));
}
`;

const node = (name, text) => `---\nname: ${name}\ndescription: ${text.split('.')[0]}.\n---\n# ${name}\n\n${text}\n`;

export const files = {
  'package.json': '{ "name": "shop", "type": "module" }\n',
  'src/cart.js': cart,
  'src/tax.js': "export const taxRate = (country) => (country === 'DE' ? 0.19 : 0);\n",
  'src/legacy/round.js': 'export const round = (cents) => cents | 0;\n',
  'CLAUDE.md': '# Shop\n\nUse /release to ship, and ask @reviewer first. See [the style](notes/style.md).\n',
  '.claude/agents/reviewer.md': node('reviewer', 'Reviews a change. Run /test and /changelog.'),
  '.claude/agents/triager.md': node('triager', 'Sorts new reports. Ask @reviewer, or @security.'),
  '.claude/commands/release.md': node('release', 'Cuts a release. Run /test, then /changelog.'),
  '.claude/commands/test.md': node('test', 'Runs the suite.'),
  '.claude/skills/changelog/SKILL.md': node('changelog', 'Writes the change log.'),
  '.claude/skills/migrate/SKILL.md': node('migrate', 'Writes a migration.'),
};

const answer = `## Totals are whole cents again

\`total()\` returned **fractions of a cent** once tax was added, which the payment service refuses.

- It now rounds once, after tax.
- \`src/legacy/round.js\` had no callers, so I removed it.
- A new test covers the 19% rate.

| Cart | Before | After |
|---|---|---|
| 3 × 3.33 € | 1188.81 | 1189 |`;

const rounded = cart.replace(/ {2}let sum[\s\S]*\n}/, () =>
  [
    '  const net = items.reduce((sum, { price, count }) => sum + price * count, 0);',
    '  // Rounded once, after tax: the payment service takes whole cents only.',
    '  return Math.round(net * (1 + taxRate(country)));\n}',
  ].join('\n'),
);

const test = `import assert from 'node:assert/strict';
import { test } from 'node:test';
import { total } from '../src/cart.js';

test('a total is whole cents', () => {
  assert.equal(total([{ price: 333, count: 3 }], 'DE'), 1189);
});
`;

export const turns = {
  claude: [
    [
      { say: 'I will look at how the total is worked out.\n' },
      { read: 'src/cart.js' },
      { write: 'src/cart.js', content: rounded },
      { write: 'test/cart.test.js', content: test },
      { shell: 'rm -r src/legacy' },
      { say: answer },
      {
        update: { sessionUpdate: 'usage_update', used: 41_200, size: 200_000, cost: { amount: 0.42, currency: 'USD' } },
      },
      { end: { usage: { inputTokens: 38_000, outputTokens: 3200, totalTokens: 41_200 } } },
    ],
  ],
  codex: [[{ ask: { kind: 'execute', title: 'Install a package', command: 'npm install stripe@19 --save-exact' } }]],
};
