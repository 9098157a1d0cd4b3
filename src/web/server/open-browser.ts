import { spawn } from 'node:child_process';
import { mkdtempSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { isMac } from '../../base/platform.js';
import { removeTree } from '../../storage/removal.js';

/** Other users can read a command's arguments, so the browser is given a private file that leads to the address. */
export function openInBrowser(url: string): void {
  const directory = mkdtempSync(join(tmpdir(), 'sal-web-'));
  process.once('exit', () => removeTree(directory));
  const file = join(directory, 'open.html');
  writeFileSync(file, `<!doctype html><meta http-equiv="refresh" content="0;url=${url}">`, { mode: 0o600 });
  // Without a browser, the printed address is the way in.
  spawn(isMac ? 'open' : 'xdg-open', [file], { stdio: 'ignore', detached: true })
    .on('error', () => {})
    .unref();
}
