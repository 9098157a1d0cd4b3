import { join } from 'node:path';
import type { Core } from '../core/core.js';

export function logDirectory({ paths }: Pick<Core, 'paths'>, occurrenceId: string): string {
  return join(paths.logs, occurrenceId);
}
