import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { isMac } from '../../base/platform.js';

// These installers hard-link files from a store which the source's own install shares, so that a step which edited a
// dependency would edit the source. Each is told only in its own projects, since npm warns of settings it doesn't know.
const installers = [
  {
    signs: ['pnpm-lock.yaml', 'pnpm-workspace.yaml'],
    env: { npm_config_package_import_method: 'clone-or-copy', pnpm_config_package_import_method: 'clone-or-copy' },
  },
  // On a Mac, uv clones.
  { signs: isMac ? [] : ['uv.lock'], env: { UV_LINK_MODE: 'copy' } },
];

/** The variables that make what is installed in a root the root's own. */
export function ownCopiesIn(root: string): Record<string, string> {
  const used = installers.filter(({ signs }) => signs.some((name) => existsSync(join(root, name))));
  return Object.assign({}, ...used.map(({ env }) => env));
}
