import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Ajv2020 } from 'ajv/dist/2020.js';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { SalError } from '../../dist/base/errors.js';
import { validate } from '../../dist/base/validation.js';
import { readPlan } from '../../dist/client/read-plan.js';
import { plan } from '../../dist/protocol/plan.js';
import { planJsonSchema } from '../../scripts/plan-schema.mjs';
import { projectRoot } from '../support/files.ts';
import { createHost } from '../support/host.ts';

const clean = 'steps:\n  - key: build\n    command: |\n      make\n      make check\nenv: { PORT: "80" }\n';
const read = async (file) => validate(plan, await readPlan(file), 'plan');

test.for([
  ['a byte-order mark', `\ufeff${clean}`],
  ['CRLF', clean.replaceAll('\n', '\r\n')],
  ['a document marker and comments', `---\n# Nightly\n${clean}\n\n`],
  ['an emptied section', `${clean}acceptance:\n#  - command: x\n`],
  ['a quoted version and limit', `${clean}version: "1"\nlimits: { runtime_ms: '3600000' }\n`],
  ['an unquoted number', clean.replace('"80"', '80')],
  [
    'JSON indented with tabs',
    `\ufeff${JSON.stringify({ steps: [{ key: 'build', command: 'make\nmake check\n' }], env: { PORT: '80' } }, null, '\t')}`,
  ],
])('a plan with %s is the same plan', async ([, text]) => {
  const host = createHost();
  expect(await read(host.file(text))).toEqual(await read(host.file(clean)));
});

test.for([
  ['steps: [{ comand: x }]', 'unknown field steps[0].comand (the nearest known field is "command")'],
  ['steps: [{ run: x }]', 'unknown field steps[0].run (the known fields are '],
  ['steps: [{ command: x }]\nlimits: { runtime_m: 5 }', 'limits.runtime_m (the nearest known field is "runtime_ms")'],
  ['steps: [{ command: x }]\nlimits: { runtime: 5 }', 'must be a duration with its unit'],
  ['objective: x', 'steps is required'],
  ['steps: [{ command: x, checks: [suite] }]', 'no check under acceptance has the key "suite"'],
  ['steps: [{ key: a, command: x }, { key: a, command: y }]', '"a" is used twice'],
  ['steps: [{ command: x }]\nsteps: [{ command: y }]', 'line 2'],
  ['steps: [{ command: x }]\ndeliverables: [../out]', 'must be a path inside the workspace'],
  ['steps: [{ command: x }]\nwhen: ! test -e done', 'line 2'],
  ['steps: [{ command: x }]\nversion: 2', 'knows no other plan format'],
  [`steps: [${'{ command: x },'.repeat(33)}]`, 'steps: must have at most 32 items'],
  ['steps: [make]', 'steps[0]: must be a mapping of fields'],
  ['steps: [{ command: x, timeout_ms: 0 }]\nprotect: [""]', 'must be at least 1; protect[0]: must not be empty'],
  ['steps: [{ command: x }]\nworkspace: { gitignore: yes }', 'must be true or false'],
  ['', 'is not a plan'],
  [Buffer.from('\ufeffsteps: []', 'utf16le'), 'is not UTF-8'],
  [`# ${'x'.repeat(600_000)}`, 'larger than the limit'],
])('a wrong plan is refused with its cause (%#)', async ([text, cause]) => {
  await expect(read(createHost().file(text))).rejects.toMatchObject({
    exitCode: 2,
    message: expect.stringContaining(cause),
  });
});

test('words that YAML would take for numbers keep their spelling', async () => {
  const text =
    'steps: [{ key: 1, command: [chmod, 0755, 1e3], timeout_ms: 1e3 }]\nenv: { VERSION: 1.10, DEBUG: True, version: "01" }';
  expect(await read(createHost().file(text))).toMatchObject({
    steps: [{ key: '1', command: ['chmod', '0755', '1e3'], timeout_ms: 1000 }],
    env: { VERSION: '1.10', DEBUG: 'True', version: '01' },
  });
});

test('a number that reaches the daemon in quotes is named as that', () => {
  expect(() => validate(plan, { version: '1', steps: [{ command: 'x' }] }, 'plan')).toThrow('without quotes');
});

test('a plan with any value in any field is accepted whole, or refused clearly', () => {
  const fields = Object.keys(planJsonSchema().properties);
  const stepFields = Object.keys(planJsonSchema().properties.steps.items.properties);
  const inTop = fc.dictionary(fc.constantFrom(...fields), fc.jsonValue(), { maxKeys: 2 });
  const inStep = fc.dictionary(fc.constantFrom(...stepFields), fc.jsonValue(), { maxKeys: 1 });
  const property = fc.property(inTop, inStep, (top, step) => {
    let parsed;
    try {
      parsed = validate(plan, { steps: [{ command: 'true', ...step }], ...top }, 'plan');
    } catch (error) {
      return error instanceof SalError && error.code === 'invalid_input' && error.message.length < 4000;
    }
    expect(validate(plan, JSON.parse(JSON.stringify(parsed)), 'plan')).toEqual(parsed);
  });
  fc.assert(property, { seed: 1, numRuns: 1500 });
});

test('the published JSON Schema is current, and agrees on the example', async () => {
  const published = JSON.parse(readFileSync(join(projectRoot, 'docs/plan.schema.json'), 'utf8'));
  expect(published, 'Run `node scripts/plan-schema.mjs`.').toEqual(planJsonSchema());
  const accepts = new Ajv2020({ strict: false }).compile(published);
  const example = await readPlan(join(projectRoot, 'docs/examples/addition/plan.yaml'));
  expect([accepts(example), accepts({ ...example, stepz: [] })]).toEqual([true, false]);
});
