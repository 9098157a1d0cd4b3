import { join } from 'node:path';
import { SalError } from '../base/errors.js';
import { readJson } from './installation.js';

export interface Manifest {
  version: 1;
  runtime: { path: string; version: string; digest: string; timezone_database: string };
  build: { path: string; version: string; digest: string };
  schema: number;
  state: string;
}

export function manifestPath(release: string): string {
  return join(release, 'manifest.json');
}

/** Reads a release's manifest, or what `sal host plan` printed. Checked by hand, to keep zod out of the supervisor. */
export function readManifest(path: string): Manifest {
  const document = readJson(path) as (Partial<Manifest> & { manifest?: Partial<Manifest> }) | null;
  const manifest = document?.manifest ?? document ?? {};
  const { runtime, build, state } = manifest;
  const texts = {
    'runtime.path': runtime?.path,
    'runtime.version': runtime?.version,
    'runtime.digest': runtime?.digest,
    'runtime.timezone_database': runtime?.timezone_database,
    'build.path': build?.path,
    'build.digest': build?.digest,
    state,
  };
  const missing = Object.entries(texts).find(([, value]) => typeof value !== 'string' || value === '')?.[0];
  if (manifest.version !== 1 || missing) {
    const cause = manifest.version === 1 ? `it has no ${missing}` : 'its version is not 1';
    const hint = 'Make one with `sal host plan` or `sal host install`.';
    throw new SalError('invalid_input', `${path} is not a manifest that this build can read: ${cause}.`, hint);
  }
  return manifest as Manifest;
}
