import { lstatSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { digestOf, sha256 } from '../../dist/base/digest.js';

/** The content of every file under a directory, by path. Links are not followed. */
export function fingerprints(top, within = '') {
  const found = {};
  for (const name of readdirSync(join(top, within)).sort()) {
    const path = join(within, name);
    const stats = lstatSync(join(top, path));
    if (stats.isDirectory()) {
      Object.assign(found, fingerprints(top, path));
    } else {
      found[path] = stats.isFile() ? sha256(readFileSync(join(top, path))) : 'special';
    }
  }
  return found;
}

/** Runs `use` on a SQLite file, which is made if need be. */
export function inDatabase(path, use) {
  const database = new Database(path);
  try {
    return use(database);
  } finally {
    database.close();
  }
}

export function column(path, sql) {
  return inDatabase(path, (database) => database.prepare(sql).pluck().all());
}

/** Brings a backup's checksums up to date, as someone who forged it would, after `edit` has had its manifest. */
export function reseal(backup, edit = (_manifest) => {}) {
  const { digest, ...manifest } = JSON.parse(readFileSync(join(backup, 'backup.json'), 'utf8'));
  for (const file of manifest.files) {
    const bytes = readFileSync(join(backup, file.path));
    Object.assign(file, { bytes: bytes.length, sha256: sha256(bytes) });
  }
  edit(manifest);
  writeFileSync(join(backup, 'backup.json'), JSON.stringify({ ...manifest, digest: digestOf(manifest) }));
}

export async function stop(host) {
  await host.ok('daemon', 'stop', '--now');
  host.client.close();
}

export async function backUp(host, ...args) {
  return (await host.ok('backup', 'create', ...args)).backup;
}

/** Stops the daemon, calls `meanwhile`, restores, and starts it again. Returns the restore's reply. */
export async function restore(host, backup, meanwhile = () => {}) {
  await stop(host);
  await meanwhile();
  const reply = await host.ok('backup', 'restore', backup.path, '--yes');
  await host.ok('daemon', 'start');
  return reply;
}

export async function inspect(host, { id }) {
  return host.client.query('occurrences.inspect', { occurrence_id: id });
}
