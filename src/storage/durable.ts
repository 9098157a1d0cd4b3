import { spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import { dirname } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import { codeOf } from '../base/errors.js';
import { isMac, macTool } from '../base/platform.js';

export { removeTree } from './removal.js';

/** Up to here, an fsync for each file is cheaper than flushing what other programs have written too. */
const mostSyncedOneByOne = isMac ? 4 : 64;

const syncFailed = 74;

/** A plain fsync of each path on standard input. Node has no such call on macOS, and the system's Perl has. */
const plainSyncs = `use Fcntl; use IO::Handle; $/ = "\\0";
while (my $path = <STDIN>) {
  chomp $path;
  sysopen(my $file, $path, O_RDONLY | O_NONBLOCK) or exit 1;
  $file->sync or do { print STDERR "$path: $!"; exit ${syncFailed} };
}`;

/** Flushes a file or directory to the medium. On macOS, Node's fsync is F_FULLFSYNC. */
export function syncPath(path: fs.PathLike): void {
  const descriptor = fs.openSync(path, fs.constants.O_RDONLY | fs.constants.O_NONBLOCK);
  try {
    fs.fsyncSync(descriptor);
  } finally {
    fs.closeSync(descriptor);
  }
}

/** Flushes `paths`, which are files and directories on the filesystem of `top`. */
export function syncAll(top: string, paths: fs.PathLike[]): void {
  if (paths.length > mostSyncedOneByOne && (isMac ? syncThenFlushDrive(top, paths) : syncFilesystem(top))) {
    return;
  }
  for (const path of paths) {
    syncPath(path);
  }
}

/**
 * One F_FULLFSYNC persists all that was given to the same drive by fsync before it, as fcntl(2) promises. `sync` is no
 * substitute: it may return early, and reports no error. False if Perl is missing or could not open a path.
 */
export function syncThenFlushDrive(top: string, paths: fs.PathLike[]): boolean {
  const input = Buffer.concat(paths.flatMap((path) => [Buffer.from(path as string | Buffer), Buffer.of(0)]));
  const { status, stderr } = spawnSync(macTool('perl'), ['-e', plainSyncs], { input, encoding: 'utf8', env: {} });
  if (status === syncFailed) {
    throw Object.assign(new Error(`Can't flush ${stderr.trim()}`), { code: 'EIO' });
  }
  if (status === 0) {
    syncPath(top);
  }
  return status === 0;
}

/** False where there is no trustworthy way: `syncfs` reports write errors only from Linux 5.8. */
function syncFilesystem(path: string): boolean {
  const [major = 0, minor = 0] = process.getBuiltinModule('node:os').release().split('.').map(Number);
  if (major * 1000 + minor < 5008) {
    return false;
  }
  const flushed = spawnSync('/bin/sync', ['-f', path], { encoding: 'utf8', env: {} });
  if (flushed.error) {
    return false;
  }
  if (flushed.status !== 0) {
    throw Object.assign(new Error(`Can't flush ${path}: ${flushed.stderr.trim()}`), { code: 'EIO' });
  }
  return true;
}

/** Gives synced bytes their final name. */
export function publish(aside: string, destination: string): void {
  fs.renameSync(aside, destination);
  syncPath(dirname(destination));
}

/** After a failure or a crash, `path` holds either its old content or all of the new. */
export function writeDurably(path: string, content: string | Buffer, mode = 0o600): void {
  // write-file-atomic ignores a short write, which is how a full disk first shows itself. So the hook writes the
  // content, and the library, given nothing more to write, syncs the file and renames it.
  const tmpfileCreated = (aside: string) => fs.writeFileSync(aside, content);
  writeFileAtomic.sync(path, '', { mode, tmpfileCreated });
  syncPath(dirname(path));
}

/**
 * Creates a private directory and any missing parents, so that they survive a power cut. It goes one level at a time,
 * because Node's recursive mkdir reports EROFS, EDQUOT and EIO as ENOENT.
 */
export function makeDirectory(path: string): void {
  const isThere = () => fs.statSync(path, { throwIfNoEntry: false })?.isDirectory();
  if (isThere()) {
    return;
  }
  makeDirectory(dirname(path));
  try {
    fs.mkdirSync(path, { mode: 0o700 });
  } catch (error) {
    // Another thread or process may have come first.
    if (!isThere()) {
      throw error;
    }
  }
  syncPath(dirname(path));
}

/** A write may take fewer bytes than it was given, before the next one reports why. */
export function writeFully(descriptor: number, bytes: Uint8Array): void {
  for (let written = 0; written < bytes.length; ) {
    written += fs.writeSync(descriptor, bytes, written);
  }
}

export function freeBytes(directory: string): number {
  const { bavail, bsize } = fs.statfsSync(directory);
  return bavail * bsize;
}

/** Whether the medium, or another program that keeps the ledger locked, is at fault rather than the request. */
export function isStorageFailure(error: unknown): boolean {
  return /^(ENOSPC|EDQUOT|EIO|EROFS|SQLITE_(FULL|IOERR|CORRUPT|NOTADB|READONLY|CANTOPEN|BUSY))/.test(codeOf(error));
}

/** SQLite has no code of its own for a spent quota, or for an index file that can't grow. */
export function isLackOfSpace(error: unknown): boolean {
  return /^(ENOSPC|EDQUOT|SQLITE_(FULL|CANTOPEN|IOERR_(WRITE|SHMOPEN|SHMSIZE)))$/.test(codeOf(error));
}
