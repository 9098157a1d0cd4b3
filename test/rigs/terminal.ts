import { execa } from 'execa';
import { expect, onTestFinished } from 'vitest';
import { salPath } from '../support/host.ts';
import { needs } from '../support/needs.ts';

/** A real terminal: one pane of a tmux server of the test's own. */
export async function openTerminal(host, command, { env = {}, columns = 80, rows = 24 } = {}) {
  const options = { cwd: host.directory, extendEnv: false, env: { ...host.env, LANG: 'C.UTF-8', ...env } };
  const socket = host.path('tmux');
  const tmux = async (...args) =>
    (await execa('tmux', ['-S', socket, '-f', '/dev/null', '-u', ...args.map(String)], options)).stdout;
  const settings = ['set', '-g', 'status', 'off', ';'];
  await tmux('start-server', ';', ...settings, 'new-session', '-d', '-x', columns, '-y', rows, ...command);
  onTestFinished(() => tmux('kill-server'));

  const screen = () => tmux('capture-pane', '-p');
  // A screen has no event to await.
  const patiently = (read) => expect.poll(read, { interval: 50, timeout: 45_000 });
  // A form's effect can be on the screen before the form has closed, and until then it takes the keys.
  const sendKeys = async (...args) => {
    await patiently(screen).not.toMatch(/^ Sending…/m);
    await tmux('send-keys', ...args);
  };
  return {
    tmux,
    screen,
    /** One of tmux's format variables, such as `pane_pid`. */
    variable: (name) => tmux('display-message', '-p', `#{${name}}`),
    press: sendKeys,
    type: (text) => sendKeys('-l', '--', text),
    /** Returns the screen once it shows this text or pattern. */
    async see(wanted) {
      let seen;
      await patiently(async () => {
        seen = await screen();
        return seen;
      }).toMatch(wanted);
      return seen;
    },
    seeNo: (unwanted) => patiently(screen).not.toMatch(unwanted),
  };
}

/** Runs the built command in a terminal, and then prints `exit STATUS`. tmux's own notice of that can go missing. */
export function salInTerminal(host, args, options) {
  return openTerminal(
    host,
    ['sh', '-c', '"$@"; echo "exit $?"; cat', 'sh', process.execPath, salPath, ...args],
    options,
  );
}

/** The terminal UI, once it has reached its daemon. */
export async function openUi(context, host) {
  needs(context, 'tmux');
  const ui = await salInTerminal(host, ['ui']);
  await ui.see('● ready');
  return Object.assign(ui, {
    async palette(words) {
      await ui.press('C-k');
      await ui.type(`${words}\r`);
    },
  });
}
