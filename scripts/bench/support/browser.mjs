import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { chromium } from 'playwright-core';

/** The `chromium` on the PATH. Playwright's own flags keep it off the network. */
export function launchChromium() {
  const executablePath = execFileSync('sh', ['-c', 'command -v chromium'], { encoding: 'utf8' }).trim();
  return chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic'] });
}

/** Starts `sal web --json` on any port. `sal` is a program and its first arguments. */
export async function startWeb([program, ...first], args = [], options = {}) {
  const how = { stdio: ['ignore', 'pipe', 'inherit'], ...options };
  const child = spawn(program, [...first, 'web', '--json', '--port', '0', ...args], how);
  const ended = once(child, 'exit');
  for await (const line of createInterface(child.stdout)) {
    const { url } = JSON.parse(line).web ?? {};
    if (url) {
      return { url, origin: new URL(url).origin, pid: child.pid, stop: () => child.kill() && ended };
    }
    throw new Error(line);
  }
  throw new Error('`sal web` printed nothing.');
}
