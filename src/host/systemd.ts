import { SalError } from '../base/errors.js';
import type { Installation } from './installation.js';
import { ask, order, type Service } from './service.js';

export function systemdService({ name, account }: Installation): Service {
  const unit = `${name}.service`;
  const systemctl = (...args: string[]) => ['systemctl', account ? '--system' : '--user', '--no-ask-password', ...args];

  function unreachable(): SalError | undefined {
    const { ok, output } = ask(systemctl('show', '--property=Version'));
    const hint = account
      ? 'Without systemd, add --no-start and have your init run `sal host run --manifest FILE`.'
      : 'Log in as this user directly, not through su or sudo; or use --system --user NAME as root; or add --no-start.';
    return ok ? undefined : new SalError('unreachable', `Can't reach systemd: ${output}`, hint);
  }

  /** Enabling only makes a link, which systemctl can do alone, as in an image that has not booted. */
  const evenOffline = () => (unreachable() ? { ...process.env, SYSTEMD_OFFLINE: '1' } : process.env);

  return {
    unreachable,
    enable: () => order(systemctl('enable', unit), evenOffline()),
    disable() {
      ask(systemctl('reset-failed', unit));
      ask(systemctl('disable', unit), evenOffline());
    },
    reload: () => order(systemctl('daemon-reload')),
    start() {
      // This clears the limit on starts too. It fails, harmlessly, for a unit that is not loaded.
      ask(systemctl('reset-failed', unit));
      order(systemctl('start', unit));
    },
    async stop() {
      if (ask(systemctl('show', '--property=ActiveState', unit)).output !== 'ActiveState=inactive') {
        order(systemctl('stop', unit));
      }
    },
    state() {
      const { output } = ask(systemctl('show', '--property=ActiveState,UnitFileState', unit));
      return {
        enabled: /^UnitFileState=enabled$/m.test(output),
        active: /^ActiveState=(active|activating)$/m.test(output),
      };
    },
    caveat() {
      const lingers = () => ask(['loginctl', 'show-user', `${process.getuid?.()}`, '--property=Linger']).output;
      return account || lingers() === 'Linger=yes'
        ? undefined
        : 'The service runs only while you are logged in. `loginctl enable-linger` has it run from boot.';
    },
  };
}
