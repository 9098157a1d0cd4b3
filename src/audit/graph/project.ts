import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { SalError } from '../../base/errors.js';
import { realPath } from '../../base/state-paths.js';
import type { Registry } from '../plugins/registry.js';

/** A project's plugins, and the settings of their rules. */
export interface Project {
  registry: Registry;
  rules: Record<string, Record<string, unknown>>;
}

/** The real path by which a project's nodes, entries and plugin storage are kept. */
export function projectPath(cwd: string): string {
  const path = realPath(resolve(cwd));
  if (!statSync(path, { throwIfNoEntry: false })?.isDirectory()) {
    throw new SalError('invalid_input', `${cwd} is not a directory.`, 'Name the project with --cwd.');
  }
  return path;
}
