import { packageRoot, version } from '../base/installation.js';
import { latestSchema } from '../storage/migrations.js';
import { listBuild } from './build-files.js';
import { buildDigest, checksumsOf, runtimeDigest } from './checksums.js';
import type { Manifest } from './manifest.js';

export const timezoneDatabase = process.versions.tz ?? 'none';

/** The manifest of this very process. */
export function presentManifest(state: string): Manifest {
  return {
    version: 1,
    runtime: {
      path: process.execPath,
      version: process.version,
      digest: runtimeDigest(process.execPath),
      timezone_database: timezoneDatabase,
    },
    build: { path: packageRoot, version, digest: buildDigest(checksumsOf(listBuild(packageRoot))) },
    schema: latestSchema(),
    state,
  };
}
