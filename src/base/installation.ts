import { readFileSync } from 'node:fs';
import { join } from 'node:path';

/** The directory that holds `package.json`, `dist` and `migrations`. Every bundle lies as deep as this module. */
export const packageRoot = join(import.meta.dirname, '..', '..');

export const version: string = JSON.parse(readFileSync(join(packageRoot, 'package.json'), 'utf8')).version;

/** Raised only by a change that an older client could misread. */
export const protocolVersion = 1;
