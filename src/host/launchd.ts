import { existsSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import { SalError } from '../base/errors.js';
import { type Installation, launchdLabel } from './installation.js';
import { ask, order, type Service } from './service.js';

/** A little more than the units' ExitTimeOut. */
const unloadMs = 70_000;

export function launchdService({ name, unit, account }: Installation): Service {
  const domain = account ? 'system' : `gui/${process.getuid?.()}`;
  const label = launchdLabel(name);
  const target = `${domain}/${label}`;
  const print = () => ask(['launchctl', 'print', target]);

  return {
    unreachable() {
      const { ok, output } = ask(['launchctl', 'print', domain]);
      const hint = 'An agent needs its user logged in at the screen. Otherwise use --system --user NAME as root.';
      return ok ? undefined : new SalError('unreachable', `Can't reach launchd's ${domain} domain: ${output}`, hint);
    },
    enable: () => order(['launchctl', 'enable', target]),
    // `launchctl disable` would leave a mark for ever, and a job without its plist is never loaded.
    disable() {},
    // launchd reads the plist at each bootstrap, and a stop is always a bootout.
    reload() {},
    start: () => order(print().ok ? ['launchctl', 'kickstart', target] : ['launchctl', 'bootstrap', domain, unit]),
    async stop() {
      // A bootout may return, and even fail, while the job is still on its way out.
      const output = print().ok ? ask(['launchctl', 'bootout', target]).output : '';
      for (const deadline = performance.now() + unloadMs; print().ok; await delay(200)) {
        if (performance.now() > deadline) {
          throw new SalError('unreachable', `launchd did not unload ${target}. ${output}`);
        }
      }
    },
    state() {
      const overrides = ask(['launchctl', 'print-disabled', domain]).output;
      const isDisabled = ['disabled', 'true'].some((word) => overrides.includes(`"${label}" => ${word}`));
      const { ok, output } = print();
      return { enabled: existsSync(unit) && !isDisabled, active: ok && !/^\s*state = not running$/m.test(output) };
    },
    caveat: () =>
      account ? undefined : 'The agent runs only while you are logged in. `--system --user NAME` runs from boot.',
  };
}
