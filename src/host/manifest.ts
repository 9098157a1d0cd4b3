import { join } from 'node:path';
import { fieldOf } from '../base/dotted-field.js';
import { SalError } from '../base/errors.js';
import { firstFault, readJson, rules } from './stored-record.js';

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

const manifestFields = {
  version: rules.version,
  'runtime.path': rules.path,
  'runtime.version': rules.text,
  'runtime.digest': rules.text,
  'runtime.timezone_database': rules.text,
  'build.path': rules.path,
  'build.version': rules.text,
  'build.digest': rules.text,
  schema: rules.count,
  state: rules.path,
};

/** Reads a release's manifest, or what `sal host plan` printed, with or without `--json`. */
export function readManifest(path: string): Manifest {
  const hint = 'Make one with `sal host plan` or `sal host install`.';
  const document = readJson(path, hint);
  const manifest = fieldOf(document, 'manifest') ?? document;
  const fault = firstFault(manifest, manifestFields);
  if (fault) {
    throw new SalError('invalid_input', `${path} is not a manifest that this build can read: ${fault}.`, hint);
  }
  return manifest as Manifest;
}
