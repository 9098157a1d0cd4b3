import { statSync } from 'node:fs';
import Database from 'better-sqlite3';

/** Under sudo, files are made as the owner of `directory`, whose daemon could not open ones that belong to root. */
export function asOwner<T>(directory: string, work: () => T): T {
  const owner = statSync(directory, { throwIfNoEntry: false });
  if (process.geteuid?.() !== 0 || !owner || owner.uid === 0) {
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
