import { mkdtempSync, realpathSync } from 'node:fs';
import { homedir, release, tmpdir, type } from 'node:os';
import { join } from 'node:path';
import { messageOf } from '../../base/errors.js';
import { version } from '../../base/installation.js';
import { askMac, isMac, nativeTarget } from '../../base/platform.js';
import type { Platform } from '../installation.js';
import { macChecks } from './mac-checks.js';
import { type Steps, Trial } from './trial.js';

export interface SelftestCheck {
  name: string;
  ok: boolean;
  /** Why it failed. */
  detail: string | null;
  /** What it found, where there is more to say than that it passed. */
  note: string | null;
}

/** The first line of a report. It names no person and no machine. */
export async function describeHost(): Promise<string> {
  const system = isMac ? `macOS ${(await askMac('sw_vers', ['-productVersion'])).stdout.trim()}` : type();
  return `sal ${version}, Node ${process.version}, ${system}, kernel ${release()}, ${nativeTarget}`;
}

/** Installs a service of its own under the real service manager, crashes it, and removes it. */
export async function selftest(platform: Platform | undefined, onCheck: (check: SelftestCheck) => void) {
  const trial = new Trial(realpathSync(mkdtempSync(join(tmpdir(), 'sal-selftest-'))));
  // Each of these needs the one before it.
  const essential: Steps = {
    'install and start': () => trial.install(platform),
    'run a job': () => trial.runJob(),
    'recover from a killed daemon': () => trial.survive('pid'),
    'recover from a killed supervisor': () => trial.survive('supervisor_pid'),
    restart: () => trial.restart(),
  };
  const steps: Steps = { ...essential, ...(isMac && macChecks(trial)), uninstall: () => trial.uninstall() };
  const checks: SelftestCheck[] = [];
  try {
    for (const [name, step] of Object.entries(steps)) {
      const check = await step().then(
        (note) => ({ name, ok: true, detail: null, note: typeof note === 'string' ? withoutHome(note) : null }),
        (error) => ({ name, ok: false, detail: withoutHome(messageOf(error)), note: null }),
      );
      checks.push(check);
      onCheck(check);
      if (!check.ok && (name in essential || trial.isInterrupted)) {
        break;
      }
    }
    const ok = checks.every((check) => check.ok);
    return { ok, checks, log: ok ? null : withoutHome(trial.endOfLog()) };
  } finally {
    await trial.remove();
  }
}

/** Only where the home is a whole path or begins one: a home of /root is also the start of the name `roots`. */
export function withoutHome(text: string, home = homedir()): string {
  const isWhole = (at: number) => !/[\w.-]/.test(text[at - 1] ?? '') && !/[\w-]/.test(text[at + home.length] ?? '');
  return home === '/' ? text : text.replaceAll(home, (found, at: number) => (isWhole(at) ? '~' : found));
}
