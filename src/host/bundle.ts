import { accessSync, constants, mkdtempSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { create } from 'tar';
import { messageOf, SalError } from '../base/errors.js';
import { version } from '../base/installation.js';
import { typedPath } from '../base/state-paths.js';
import { publish, removeTree, syncPath } from '../storage/durable.js';
import { hashFile } from '../storage/hash-file.js';
import { type BuildFiles, checksumsFile } from './build-files.js';
import { layOut, writeReadOnly } from './lay-out.js';
import { pinnableBuild } from './pins.js';
import { proveStarts } from './prove.js';
import { parseTarget, presentTarget } from './targets.js';

export interface BundleOptions {
  out: string;
  runtime?: string;
  target?: string;
  sqliteAddon?: string;
}

export interface Bundle {
  path: string;
  version: string;
  target: string;
  bytes: number;
  sha256: string;
  /** False for another platform's, which is first run when it is installed. */
  proven: boolean;
}

const topDirectory = 'sal-host';

export async function createBundle(options: BundleOptions): Promise<Bundle> {
  const path = typedPath(options.out);
  requireWritable(path);
  const ownTarget = presentTarget();
  const target = options.target === undefined ? ownTarget : parseTarget(options.target);
  const { runtime = process.execPath } = options;
  const build = pinnableBuild(target, runtime, options.sqliteAddon);
  // Not beside the archive, which may be on a stick where nothing can run.
  const staging = mkdtempSync(join(tmpdir(), 'sal-bundle-'));
  const file = `${path}.${process.pid}.partial`;
  try {
    const directory = join(staging, topDirectory);
    layOutBundle(directory, build, runtime, target);
    const proven = target === ownTarget;
    if (proven) {
      await proveStarts(directory, null, 'The runtime must be Node 20.19 or later, and --sqlite-addon built for it.');
    }
    await create({ file, cwd: staging, portable: true, gzip: !path.endsWith('.tar') }, [topDirectory]);
    syncPath(file);
    publish(file, path);
    return { path, version, target, bytes: statSync(path).size, sha256: hashFile(path), proven };
  } finally {
    removeTree(staging);
    removeTree(file);
  }
}

function requireWritable(path: string): void {
  try {
    accessSync(dirname(path), constants.W_OK);
    if (statSync(path, { throwIfNoEntry: false })?.isFile() === false) {
      throw new Error('it is not a file');
    }
  } catch (error) {
    const hint = 'Give --out a file in a directory that exists, and that you can write to.';
    throw new SalError('invalid_input', `Can't write ${path}: ${messageOf(error)}.`, hint);
  }
}

/** The directory that `bootstrap.sh` verifies. */
export function layOutBundle(directory: string, build: BuildFiles, runtime: string, target: string): void {
  layOut(directory, build, runtime);
  const checksums = hashFile(join(directory, checksumsFile));
  writeReadOnly(join(directory, 'BUNDLE'), `format=1\ntarget=${target}\nchecksums=${checksums}\n`);
}
