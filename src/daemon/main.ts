import { SalError } from '../base/errors.js';
import { isolate } from '../base/isolate.js';
import { statePaths } from '../base/state-paths.js';
import { Stopwatch } from '../base/stopwatch.js';
import { tellParent } from '../base/tell-parent.js';
import { Launcher } from '../executors/launcher.js';
import type { DaemonMessage, SupervisorMessage } from '../protocol/supervision.js';
import { hangMs } from '../supervisor/hang-watch.js';
import { assemble } from './assemble.js';
import { awaitRoom } from './await-room.js';
import type { Lifetime } from './daemon-handlers.js';
import { Dispatcher } from './dispatch.js';
import { Ground } from './ground.js';
import { Listener } from './listen.js';
import { openCore } from './open-core.js';
import { leaveSignOfLife } from './sign-of-life.js';

/** Until the daemon is up there is nothing to wind down, and recovery makes an exit at any point safe. */
let stop = (_now: boolean): void => process.exit(0);

/** The supervisor's ping wakes even an idle daemon, so looking at its files then costs no timer and no watch. */
let onPing = (): void => {};

const tell: (message: DaemonMessage) => Promise<unknown> = tellParent;

/** Work on files can't be aborted, and even `process.exit` waits for a thread that is stuck in the kernel. */
function abandonStop(): void {
  console.error('The stop is overdue, so what is under way is left to the next start.');
  process.kill(process.pid, 'SIGKILL');
}

const launcher = new Launcher(tell);

async function serve(): Promise<void> {
  const core = await openCore(statePaths(process.argv[2]), launcher);
  void tell({ type: 'worker', workerId: core.workerId });
  core.signals.on('group', (leader, isRunning) => tell({ type: 'group', leader, isRunning }));
  const ground = new Ground(core);
  core.readiness.onLost(() => ground.leaveIfGone());
  const lifetime: Lifetime = { isStopping: false, running: () => runner.activeCount, stop: (now) => stop(now) };
  const { duties, handlers, runner } = assemble(core, lifetime);
  for (const duty of duties) {
    await duty.start();
  }
  const listener = new Listener(core.paths, new Dispatcher(core, handlers));
  await listener.listen();
  onPing = () => {
    ground.check();
    if (core.settings.takeChange()) {
      core.signals.emit('settings');
    }
    void listener.mend();
    void leaveSignOfLife(core);
  };
  const windDown = async (now: boolean, isForGood: boolean) => {
    ground.leaveIfGone();
    lifetime.isStopping = true;
    const { stopGraceMs, killGraceMs } = core.settings.current;
    const graceMs = now ? 0 : stopGraceMs;
    new Stopwatch(graceMs + killGraceMs + hangMs, abandonStop);
    if (isForGood) {
      await tell({ type: 'stopping' });
    }
    await Promise.all(duties.map((duty) => duty.stop(graceMs)));
    await leaveSignOfLife(core, { isLast: true });
    // One more turn, for the replies that the last commits have made due.
    await new Promise((resolve) => setImmediate(resolve));
    listener.close();
    core.ledger.close();
    process.exit(0);
  };
  stop = (now) => windDown(now, true);
  const onUnready = (reason: string) => {
    void tell({ type: 'unready', reason });
    awaitRoom(core, () => windDown(true, false));
  };
  core.readiness.onLost(onUnready);
  if (core.readiness.reason) {
    onUnready(core.readiness.reason);
  }
  void tell({ type: 'listening' });
  core.pipes.prepare().catch(() => {});
}

// Standard error is a pipe to the supervisor, which may have died.
process.stderr.on('error', () => {});
process.on('disconnect', () => {
  launcher.cutOff();
  stop(true);
});
process.on('SIGTERM', () => stop(false));
process.on('message', (message: SupervisorMessage) => {
  if (message.type === 'ping') {
    void tell({ type: 'pong' });
    isolate('Looking at the state directory', onPing);
  } else if (message.type === 'stop') {
    stop(message.now);
  } else {
    launcher.hear(message);
  }
});
// The supervisor may have gone while the modules were loading.
if (process.send && !process.connected) {
  stop(true);
}

try {
  await serve();
} catch (error) {
  if (!(error instanceof SalError)) {
    throw error;
  }
  console.error(error.message);
  await tell({ type: 'refused', error: error.toJSON() });
  process.exit(error.exitCode);
}
