import { codeOf } from '../base/errors.js';
import { Attendance } from '../client/attendance.js';
import { SalClient } from '../client/client.js';
import { type Remote, SshLink } from '../client/ssh.js';
import { Dashboard } from './dashboard.js';
import { keyHandler } from './keys.js';
import { Terminal } from './terminal.js';
import { draw } from './view/app.js';

export interface UiOptions {
  /** The state directory of this machine: that of the outbox and, with no `remote`, of the daemon. */
  localState: string;
  remote: Remote | null;
  session?: string;
}

/** Runs the terminal UI until the operator leaves it. */
export async function openUi({ localState, remote, session }: UiOptions): Promise<void> {
  const link = remote && new SshLink(remote);
  const host = new Attendance(new SalClient({ state: localState, open: link?.open }), localState, remote);
  try {
    await connectFirst(host, session);
    if (link) {
      link.mayPrompt = false;
    }
    const ui = new Dashboard(host, link, session ?? null);
    const terminal = new Terminal(keyHandler(ui), (size) => ui.resize(size));
    const ink = draw(ui, terminal.frames);
    process.exitCode = await Promise.race([ui.run(), terminal.signalled, ink.waitUntilExit().then(() => 1)]).finally(
      () => {
        terminal.restore();
        ui.stop();
        ink.unmount();
      },
    );
  } finally {
    host.end();
  }
  // An ssh that is still connecting would hold the prompt back. Whatever is unsent is in the outbox.
  process.exit();
}

/** Before the screen is taken, so that ssh can ask for a password, and a wrong host or session is a plain error. */
async function connectFirst({ client, leases, remote }: Attendance, session?: string): Promise<void> {
  try {
    await (session === undefined ? client.hello() : leases.hold(session));
  } catch (error) {
    if (remote || codeOf(error) !== 'unreachable') {
      throw error;
    }
  }
}
