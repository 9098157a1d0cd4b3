import { chmodSync, constants, copyFileSync, linkSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { codeOf } from '../../base/errors.js';
import { syncPath } from '../../storage/durable.js';
import { Artifact, artifactDirectory, manifestName, tarName } from '../../workspace/artifacts.js';

type Copy = (source: string, destination: string) => void;

/** A private, synced copy. */
export function copyFile(source: string, destination: string): void {
  copyFileSync(source, destination, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE);
  try {
    chmodSync(destination, 0o600);
  } catch (error) {
    // A memory stick's filesystem may have no modes.
    if (!['EPERM', 'ENOTSUP'].includes(codeOf(error))) {
      throw error;
    }
  }
  syncPath(destination);
}

/** For a file that never changes: takes no space where it can be linked. */
export function shareFile(source: string, destination: string): void {
  try {
    linkSync(source, destination);
  } catch {
    copyFile(source, destination);
  }
}

/** Between two directories of artifacts. */
export function copyArtifact(digest: string, from: string, to: string, copy: Copy): void {
  const destination = artifactDirectory({ artifacts: to }, digest);
  mkdirSync(destination, { mode: 0o700 });
  for (const name of [tarName, manifestName]) {
    copy(join(artifactDirectory({ artifacts: from }, digest), name), join(destination, name));
  }
  syncPath(destination);
}

/** Reads every file of an artifact against its hash. It writes nothing, unless it is to mark damage. */
export function checkArtifact(artifacts: string, digest: string, { marksDamage = false } = {}): void {
  const artifact = new Artifact({ artifacts }, digest, { marksDamage });
  for (const entry of artifact.manifest.entries.filter(({ type }) => type === 'file')) {
    artifact.copy(entry, () => {});
  }
}

export function isArtifactSound(artifacts: string, digest: string): boolean {
  try {
    checkArtifact(artifacts, digest);
    return true;
  } catch (error) {
    if (['damaged', 'not_found'].includes(codeOf(error))) {
      return false;
    }
    throw error;
  }
}
