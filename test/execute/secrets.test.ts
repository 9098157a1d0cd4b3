import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Masker, maskText, spellingsOf } from '../../dist/base/masking.js';
import { createHost, startHost } from '../support/host.ts';

const value = 'sk-7f3a9c1e5b';

async function hostWithSecret() {
  const host = await startHost();
  await host.ok('secrets', 'set', 'TOKEN', { input: `${value}\n` });
  return host;
}

function filesHolding(directory, text) {
  const isHolder = (path) => statSync(path, { throwIfNoEntry: false })?.isFile() && readFileSync(path).includes(text);
  return readdirSync(directory, { recursive: true }).filter((name) => isHolder(join(directory, name)));
}

test('masking does not depend on where the stream is cut', () => {
  const text = (minLength, maxLength) => fc.string({ unit: fc.constantFrom('a', 'b', 'é'), minLength, maxLength });
  const secrets = fc.array(text(2, 5), { minLength: 1, maxLength: 3 });
  const property = fc.property(secrets, text(0, 40), fc.integer({ min: 1, max: 7 }), (values, output, size) => {
    const spellings = values.flatMap(spellingsOf);
    const masker = new Masker(spellings);
    const bytes = Buffer.from(output);
    const pieces = [];
    for (let start = 0; start < bytes.length; start += size) {
      pieces.push(masker.push(bytes.subarray(start, start + size)));
    }
    const masked = Buffer.concat([...pieces, masker.flush()]).toString();
    expect(masked).toBe(maskText(output, spellings));
    expect(values.filter((secret) => masked.includes(secret))).toEqual([]);
    expect(masked === output).toBe(!values.some((secret) => output.includes(secret)));
  });
  fc.assert(property, { seed: 5, numRuns: 500 });
});

test('a secret is masked inside JSON, and line by line', () => {
  const key = '{\n"first": "0123456789abcdef"\n}';
  expect(maskText(JSON.stringify({ key }), spellingsOf(key))).toBe('{"key":"***"}');
  expect(maskText(key.replaceAll('\n', '\r\n'), spellingsOf(key))).toBe('{\r\n***\r\n}');
});

test('secrets are set, listed and removed without a daemon, in a private file', async () => {
  const host = createHost();
  const path = join(host.state, 'secrets.json');
  await host.ok('secrets', 'set', 'TOKEN', { input: `\ufeff${value}\r\n` });
  expect(statSync(path).mode & 0o777).toBe(0o600);
  expect(JSON.parse(readFileSync(path, 'utf8')).secrets.TOKEN.value).toBe(value);
  expect((await host.ok('secrets', 'list')).items).toEqual([{ name: 'TOKEN', updated_at: expect.any(Number) }]);
  expect((await host.ok('secrets', 'list', '--offset', 1)).items).toEqual([]);

  for (const [name, input] of [
    ['TOKEN', '\n'],
    ['TOKEN', 'x'.repeat(40_000)],
    [`TOKEN=${value}`, value],
    ['SAL_ROOT', value],
  ]) {
    const refusal = await host.json('secrets', 'set', name, { input });
    expect(refusal.exitCode).toBe(2);
    expect(JSON.stringify(refusal)).not.toContain(value);
  }
  await host.ok('secrets', 'remove', 'TOKEN');
  expect((await host.json('secrets', 'remove', 'TOKEN')).exitCode).toBe(5);

  writeFileSync(path, `{"version": 1, "secrets": ${value}`);
  const damaged = await host.json('secrets', 'list');
  expect(damaged.error.code).toBe('damaged');
  expect(JSON.stringify(damaged)).not.toContain(value.slice(0, 6));
});

test('a secret reaches only the plan that names it, and is written nowhere', async () => {
  const host = await hostWithSecret();
  const gate = host.gate();
  const half = 'printf "%.6s" "$TOKEN"';
  const { id } = await host.submit({
    secrets: ['TOKEN'],
    steps: [{ command: `echo waiting; ${half}; { ${gate.command}; } > /dev/null; echo "\${TOKEN#??????}"; ${half}` }],
    acceptance: [{ key: 'leaks', command: 'echo "check $TOKEN" >&2; exit 1' }],
  });
  await host.output(id, /waiting/);
  await gate.open();
  expect((await host.wait(id)).occurrence.reason).toBe('check_failed');
  expect(await host.output(id)).toBe('waiting\n***\nsk-7f3[sal] check leaks\ncheck ***\n');

  const unnamed = await host.run({ steps: [{ command: `echo "[$TOKEN]"; cat ${host.state}/secrets.json` }] });
  expect(await host.output(unnamed.occurrence.id)).toMatch(/^\[\]\n.*"value":"\*\*\*"/);
  await host.ok('daemon', 'stop');
  expect(filesHolding(host.state, value)).toEqual(['secrets.json']);
});

test('a result or a capture that holds a secret is refused by name', async () => {
  const host = await hostWithSecret();
  const write = 'head -c 1048570 /dev/zero > out.bin; echo "$TOKEN" >> out.bin';
  const { occurrence } = await host.json(
    'run',
    '--cwd',
    host.workspace(),
    '--secret',
    'TOKEN',
    '--',
    'sh',
    '-c',
    write,
  );
  expect(occurrence).toMatchObject({ state: 'blocked', reason: 'result_unsaved', result: null });
  expect(occurrence.message).toContain('out.bin holds the value of the secret TOKEN');
  expect((await host.ok('cancel', occurrence.id)).occurrence).toMatchObject({ state: 'cancelled', result: null });

  const source = host.workspace({ '.env': `TOKEN=${value}\n` });
  const plan = { secrets: ['TOKEN'], steps: [{ command: 'true' }] };
  await expect(host.submit(plan, source)).rejects.toThrow('.env holds the value of the secret TOKEN');
  expect((await host.run({ ...plan, workspace: { exclude: ['.env'] } }, source)).occurrence.state).toBe('succeeded');
  expect(['artifacts', 'packs'].flatMap((name) => filesHolding(join(host.state, name), value))).toEqual([]);
});

test("a capture may not hold the secret of the plan's route or connector either", async () => {
  const host = await hostWithSecret();
  const entry = JSON.stringify({ command: ['true'], secrets: ['TOKEN'] });
  await host.ok('config', 'set', 'agents.agent', entry);
  await host.ok('config', 'set', 'connectors.pub', entry);
  const source = host.workspace({ '.env': `TOKEN=${value}\n` });
  const plans = [
    { agent: 'agent', steps: [{ instruction: 'Go.' }] },
    { connector: 'pub', steps: [{ command: 'true' }] },
  ];
  for (const plan of plans) {
    await expect(host.submit(plan, source)).rejects.toThrow('.env holds the value of the secret TOKEN');
  }
});

test('a missing secret refuses a definition, and blocks a run until it is set', async () => {
  const host = await hostWithSecret();
  const gate = host.gate();
  const steps = [
    { command: gate.command },
    { command: 'test "$(echo "$TOKEN" | tr a-z A-Z)" = ROTATED && echo "$TOKEN"' },
  ];
  await expect(host.submit({ secrets: ['OTHER'], steps })).rejects.toThrow('The secret OTHER is not set.');

  const { id } = await host.submit({ secrets: ['TOKEN'], steps });
  await host.output(id, /waiting/);
  await host.ok('secrets', 'remove', 'TOKEN');
  await gate.open();
  expect((await host.wait(id)).occurrence).toMatchObject({ state: 'blocked', reason: 'secret_missing' });
  await host.ok('secrets', 'set', 'TOKEN', { input: 'rotated' });
  expect((await host.ok('continue', id)).occurrence.state).toBe('succeeded');
  expect(await host.output(id)).toBe('waiting\n***\n');
});
