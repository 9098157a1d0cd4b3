import { lchownSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { tolerating } from '../base/errors.js';

/** The account that root is acting for: the owner of `directory`, if that is somebody else. */
export function otherOwner(directory: string): { uid: number; gid: number } | undefined {
  const owner = statSync(directory, { throwIfNoEntry: false });
  return process.geteuid?.() === 0 && owner?.uid !== 0 ? owner : undefined;
}

/** Under sudo, files are made as the owner of `directory`, whose daemon could not open ones that belong to root. */
export function asOwner<T>(directory: string, work: () => T): T {
  const owner = otherOwner(directory);
  if (!owner) {
    return work();
  }
  // The addon loads on first use, and the owner may have no right to read it.
  new Database(':memory:').close();
  const group = process.getegid?.() ?? 0;
  process.setegid?.(owner.gid);
  process.seteuid?.(owner.uid);
  try {
    return work();
  } finally {
    process.seteuid?.(0);
    process.setegid?.(group);
  }
}

/** Gives a private tree that root has made to the owner of `directory`. Its top goes last, to keep others out. */
export function giveToOwner(directory: string, tree: string): void {
  const owner = otherOwner(directory);
  if (!owner) {
    return;
  }
  // A memory stick's filesystem may have no owners.
  tolerating(['EPERM', 'ENOTSUP'], () => {
    for (const entry of [...readdirSync(tree, { recursive: true, encoding: 'utf8' }), '']) {
      lchownSync(join(tree, entry), owner.uid, owner.gid);
    }
  });
}
