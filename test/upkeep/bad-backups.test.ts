import { execFileSync } from 'node:child_process';
import { appendFileSync, cpSync, readFileSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { sha256 } from '../../dist/base/digest.js';
import { statePaths } from '../../dist/base/state-paths.js';
import { releaseReserve } from '../../dist/storage/reserve.js';
import { restoreBackup } from '../../dist/upkeep/backup/restore.js';
import { verifyBackup } from '../../dist/upkeep/backup/verify.js';
import { backUp, fingerprints, inDatabase, reseal, stop } from '../support/backups.ts';
import { writeTree } from '../support/files.ts';
import { startHost } from '../support/host.ts';

const pick = (choices, number) => choices[number % choices.length];
const rewrite = (path, change) => writeFileSync(path, change(readFileSync(path)));

/** Each spoils the copy at `backup`, given one of its files and a number to choose with. */
const accidents = {
  flip: ({ file, number }) =>
    rewrite(file, (bytes) => bytes.map((byte, at) => (at === number % bytes.length ? byte ^ 0x40 : byte))),
  cut: ({ file, number }) => rewrite(file, (bytes) => bytes.subarray(0, number % (bytes.length - 1))),
  extend: ({ file }) => appendFileSync(file, 'more'),
  remove: ({ file }) => rmSync(file),
  pipe({ file }) {
    rmSync(file);
    execFileSync('mkfifo', [file]);
  },
  link({ backup, file, number }) {
    const linked = number % 2 === 0 || dirname(file) === backup ? file : dirname(file);
    const outside = join(dirname(backup), basename(linked));
    renameSync(linked, outside);
    symlinkSync(outside, linked);
  },
  log: ({ backup, number }) => writeFileSync(join(backup, pick(['ledger.db-wal', 'ledger.db-journal'], number)), 'x'),
};

/** These come with checksums that match. */
const forgeries = {
  path({ backup, number }) {
    const paths = ['../escape', 'queue/../../escape.md', 'secrets.json', 'plugins/a/b.js', `${dirname(backup)}/escape`];
    const path = pick(paths, number);
    writeTree(backup, { [path]: 'x' });
    reseal(backup, ({ files }) => files.push({ path, bytes: 1, sha256: sha256('x') }));
  },
  field({ backup, number }) {
    const field = pick(['version', 'created_at', 'schema', 'epoch', 'state', 'files', 'missing_artifacts'], number);
    const value = pick([null, -1, 1e300, {}, [null], true], number >> 3);
    reseal(backup, (manifest) => Object.assign(manifest, { [field]: value }));
  },
  listing({ backup, number }) {
    const isNeeded = ({ path }) => /^(ledger|artifacts|packs)/.test(path);
    reseal(backup, ({ files }) => {
      const file = pick(files.filter(isNeeded), number);
      files.splice(files.indexOf(file), 1, ...(number % 3 === 0 ? [file, file] : []));
    });
  },
  ledger({ backup, number }) {
    const statements = [
      'DROP TABLE spent_keys',
      'ALTER TABLE spent_keys ADD COLUMN more TEXT',
      'CREATE TRIGGER lose BEFORE INSERT ON SPENT_KEYS BEGIN SELECT RAISE(IGNORE); END',
      'ALTER TABLE meta RENAME TO other; CREATE VIEW meta AS SELECT * FROM other',
      `INSERT INTO meta VALUES ('restored', '{')`,
      `UPDATE jobs SET artifact = 'v1:${'a'.repeat(64)}'`,
      'PRAGMA user_version = 0',
      'PRAGMA journal_mode = WAL',
    ];
    inDatabase(join(backup, 'ledger.db'), (database) => database.exec(pick(statements, number)));
    reseal(backup);
  },
  content({ backup, files, number }) {
    const file = pick(
      files.filter((path) => /(\.db|\.tar|\/manifest\.json)$/.test(path)),
      number,
    );
    rewrite(join(backup, file), (bytes) => bytes.fill(number % 256, file.endsWith('.db') ? 4096 : 0));
    reseal(backup);
  },
};

test('a damaged or forged backup is refused by name, and nothing is written anywhere', async () => {
  const host = await startHost();
  await host.run({ steps: [{ key: 'edit', command: 'echo b > b.txt' }] });
  await stop(host);
  const storage = join(writeTree(join(host.state, 'plugin-data'), {}), 'notes.p.db');
  inDatabase(storage, (database) => database.exec('CREATE TABLE notes AS SELECT 1 AS note'));
  const sound = (await backUp(host)).path;
  // Its megabytes would be hashed twice for every case.
  releaseReserve(statePaths(host.state));
  const files = Object.keys(fingerprints(sound));
  const spoilers = { ...accidents, ...forgeries };
  const place = host.path('place');
  const backup = join(place, 'backup');

  for (const [name, spoil] of Object.entries(spoilers)) {
    const property = fc.property(fc.constantFrom(...files), fc.noBias(fc.nat()), (path, number) => {
      rmSync(place, { recursive: true, force: true });
      cpSync(sound, backup, { recursive: true });
      spoil({ backup, files, file: join(backup, path), number });
      const before = fingerprints(host.directory);
      const refusal = expect.objectContaining({ code: 'damaged', message: expect.stringContaining(backup) });
      expect(() => verifyBackup(backup), name).toThrow(refusal);
      expect(() => restoreBackup(statePaths(host.state), backup), name).toThrow(refusal);
      expect(fingerprints(host.directory), name).toEqual(before);
    });
    fc.assert(property, { seed: 20_300_102, numRuns: name in forgeries ? 30 : 12, endOnFailure: true });
  }

  rmSync(place, { recursive: true });
  cpSync(sound, backup, { recursive: true });
  reseal(backup);
  rewrite(join(backup, 'backup.json'), (bytes) => `\ufeff${bytes}\r\n`);
  writeTree(backup, { '.DS_Store': 'x' });
  await host.ok('backup', 'restore', backup, '--yes');
});
