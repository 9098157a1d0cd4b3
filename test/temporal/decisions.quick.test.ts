import { cpSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { connectionVariables } from '../../dist/temporal/connection-variables.js';
import { hostId } from '../../dist/temporal/host-id.js';
import { slotsTaken } from '../../dist/temporal/slots.js';
import { audit } from '../../scripts/fleet/audit.mjs';
import { scratchDirectory } from '../support/files.ts';

test("slots are taken by what runs or is next, by the fleet's runs, and once by each promise", () => {
  const run = (key, cause) => ({ key, waits_for: cause && { cause } });
  expect(slotsTaken([run('a'), run('b', 'slot')], [])).toBe(2);
  expect(slotsTaken([run('a', 'time'), run('b', 'lock'), run('c', 'predecessor')], [])).toBe(0);
  expect(slotsTaken([run('temporal:a', 'lock')], [])).toBe(1);
  expect(slotsTaken([run('temporal:a')], ['temporal:a', 'temporal:b'])).toBe(2);
});

test("a host's id is its state directory's own, and a damaged one is never replaced unasked", () => {
  const state = scratchDirectory();
  expect(hostId(state)).toBe(hostId(state));
  expect(hostId(state)).not.toBe(hostId(scratchDirectory()));
  writeFileSync(join(state, 'temporal-host-id'), '\ufeffbuild-7\r\n');
  expect(hostId(state)).toBe('build-7');
  writeFileSync(join(state, 'temporal-host-id'), '');
  expect(() => hostId(state)).toThrow(/does not hold a host's id/);
});

test('a copied state directory is refused, and each remedy works; a renamed one keeps its id', () => {
  const [state, top] = [scratchDirectory(), scratchDirectory()];
  const id = hostId(state);
  const [another, heir, renamed] = ['another', 'heir', 'renamed'].map((name) => join(top, name));
  for (const copy of [another, heir]) {
    cpSync(state, copy, { recursive: true });
    expect(() => hostId(copy)).toThrow(`is a copy of the state of ${id}`);
  }
  rmSync(join(another, 'temporal-host-id'));
  expect(hostId(another)).not.toBe(id);
  rmSync(join(heir, 'temporal-host-place'));
  expect(hostId(heir)).toBe(id);
  renameSync(heir, renamed);
  expect(hostId(renamed)).toBe(id);
});

test('variables as people write them never turn TLS off unasked, and no error shows a key', () => {
  const written = { TEMPORAL_TLS: 'True', TEMPORAL_API_KEY: 'key\r', TEMPORAL_PROFILE: '', TEMPORAL_ADDRESS: 'a' };
  const read = { TEMPORAL_TLS: 'true', TEMPORAL_API_KEY: 'key', TEMPORAL_ADDRESS: 'b' };
  expect(connectionVariables({ address: 'b' }, written)).toEqual(read);
  expect(connectionVariables({ tls: true }, { TEMPORAL_TLS: '0' })).toEqual({ TEMPORAL_TLS: 'true' });
  expect(connectionVariables({}, { TEMPORAL_TLS: '' })).toEqual({});
  expect(() => connectionVariables({}, { TEMPORAL_TLS: 'yes' })).toThrow('must be true or false');
  expect(() => connectionVariables({ tlsKeyPath: '-----BEGIN PRIVATE KEY-----\nsecret' }, {})).toThrow(
    /^TEMPORAL_TLS_CLIENT_KEY_PATH must name a file, and not hold one$/,
  );
});

const run = { id: 'occ_1', name: 'w', key: 'k', host: 'a', state: 'succeeded' };
const [began, ended] = ['began', 'ended'].map((event) => ({ event, workflow: 'w', occurrence: run.id }));
const sound = {
  endings: [{ workflow: 'w', result: { host: 'a', occurrence: run } }],
  notes: [began, ended],
  runs: [run],
  lostHosts: [],
};
const unknownOn = (host) => [{ workflow: 'w', failure: { type: 'SalOutcomeUnknown', details: [{ host, key: 'k' }] } }];

test.each([
  [undefined, {}],
  [undefined, { endings: unknownOn('a'), lostHosts: ['a'] }],
  ['ran twice', { notes: [began, began, ended] }],
  ['ran twice', { runs: [run, { ...run, id: 'occ_2', host: 'b' }] }],
  ['no ledger', { runs: [] }],
  ['never ended', { endings: [{ workflow: 'w' }] }],
  ['without running to its end', { notes: [began] }],
  ["not its host's", { runs: [{ ...run, state: 'blocked' }] }],
  ['was not lost', { endings: unknownOn('a') }],
  ['ran elsewhere', { endings: unknownOn('b'), lostHosts: ['b'] }],
])("the trial's audit finds: %s", (words, change) => {
  expect(audit({ ...sound, ...change })).toEqual(words ? [expect.stringContaining(words)] : []);
});
