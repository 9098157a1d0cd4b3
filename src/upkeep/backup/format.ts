import { existsSync, lstatSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { digestOf } from '../../base/digest.js';
import { messageOf, SalError } from '../../base/errors.js';
import { validate } from '../../base/validation.js';
import * as z from '../../base/zod.js';
import { hashFile } from '../../storage/hash-file.js';
import { timestamp } from './restore-note.js';

export const manifestName = 'backup.json';
export const ledgerName = 'ledger.db';
export const settingsName = 'config.json';

/** What belongs with a ledger, and is set aside with it. */
export const dataDirectories = ['plugin-data', 'queue'];

/** Version 2 has packs. A backup without any is written as version 1, which older builds can restore. */
const formatVersion = 2;
const mostManifestBytes = 64 * 1024 ** 2;

export const artifactDigest = z.string().regex(/^v1:[0-9a-f]{64}$/);

/** No path that matches can lead out of the backup, or name anything else in a state directory. */
const memberPaths = [
  /^(ledger\.db|config\.json|plugins\.json)$/,
  /^artifacts\/v1-[0-9a-f]{64}\/(tree\.tar|manifest\.json)$/,
  /^packs\/pack_[0-9a-z]{12}(\.retired)?\.tar$/,
  /^plugin-data\/[^/\0.][^/\0]*\.db$/,
  /^queue\/[^/\0.][^/\0]*\.md$/,
];

const member = z.object({
  path: z
    .string()
    .refine((path) => memberPaths.some((form) => form.test(path)), 'is not a file that a backup may hold'),
  bytes: z.int().min(0),
  sha256: z.string(),
});

/** Later builds may add fields and reasons without raising the version. */
const manifestSchema = z.object({
  version: z.literal([1, formatVersion]),
  created_at: timestamp,
  reason: z.string().max(64),
  sal_version: z.string().max(64),
  schema: z.int().min(1),
  epoch: z.string().max(200),
  state: z.string().max(4096),
  files: z.array(member),
  missing_artifacts: z.array(artifactDigest),
  /** Plugin storage that was too damaged to copy. */
  missing_files: z.array(z.string().max(4096)),
});

export type Member = z.output<typeof member>;
export type BackupManifest = z.output<typeof manifestSchema>;

/** A backup as commands report it. */
export interface Backup extends Omit<BackupManifest, 'version' | 'files'> {
  path: string;
  bytes: number;
  artifacts: number;
}

export function describeBackup(path: string, manifest: BackupManifest): Backup {
  const { version, files, ...facts } = manifest;
  const bytes = files.reduce((sum, file) => sum + file.bytes, 0);
  return { path, ...facts, bytes, artifacts: artifactsIn(manifest).length };
}

/** Whether a member is merged into the state directory's store, rather than swapped in with the ledger. */
export function isOfStore({ path }: Member): boolean {
  return /^(artifacts|packs)\//.test(path);
}

export function artifactsIn({ files }: BackupManifest): string[] {
  const digests = files.map(({ path }) => /^artifacts\/v1-(\w+)/.exec(path)?.[1]);
  return [...new Set(digests)].filter(Boolean).map((hex) => `v1:${hex}`);
}

export function manifestText(facts: Omit<BackupManifest, 'version'>): string {
  const manifest = { version: facts.files.some(({ path }) => path.startsWith('packs/')) ? formatVersion : 1, ...facts };
  return `${JSON.stringify({ ...manifest, digest: digestOf(manifest) }, null, 2)}\n`;
}

export function readManifest(backup: string): BackupManifest {
  if (!existsSync(backup)) {
    throw new SalError('not_found', `There is no backup at ${backup}.`, 'See `sal backup list`.');
  }
  return refusingDamage(backup, () => {
    if (!existsSync(join(backup, manifestName))) {
      throw new Error(`it is not a directory that holds ${manifestName}`);
    }
    if (sizeOfPlainFile(backup, manifestName) > mostManifestBytes) {
      throw new Error(`${manifestName} is too large`);
    }
    const { digest, ...manifest } = JSON.parse(new TextDecoder().decode(readFileSync(join(backup, manifestName))));
    if (manifest.version > formatVersion) {
      throw new Error(`its format, ${Number(manifest.version)}, needs a newer build of sal`);
    }
    if (digest !== digestOf(manifest)) {
      throw new Error(`${manifestName} does not match its digest`);
    }
    return validate(manifestSchema, manifest, manifestName);
  });
}

/** For reading alone: whatever goes wrong, the backup is of no use. */
export function refusingDamage<T>(backup: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    const message = `The backup ${backup} can't be used: ${messageOf(error).replace(/\.$/, '')}.`;
    throw new SalError('damaged', message, 'Choose another from `sal backup list`.');
  }
}

/** A link could lead anywhere, and a pipe or device might never end. */
export function sizeOfPlainFile(top: string, path: string): number {
  const parts = path.split('/');
  const stats = parts.map((_, depth) => lstatSync(join(top, ...parts.slice(0, depth + 1)), { throwIfNoEntry: false }));
  const file = stats.pop();
  if (!file) {
    throw new Error(`${path} is missing`);
  }
  if (!file.isFile() || !stats.every((parent) => parent?.isDirectory())) {
    throw new Error(`${path} is not a plain file in plain directories`);
  }
  return file.size;
}

export function measure(top: string, path: string): Member {
  return { path, bytes: sizeOfPlainFile(top, path), sha256: hashFile(join(top, path)) };
}
