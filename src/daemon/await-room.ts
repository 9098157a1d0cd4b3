import type { Core } from '../core/core.js';
import { freeBytes } from '../storage/durable.js';
import { probeWrite, proveStorage, reserveBytes } from '../storage/reserve.js';

/** Longer than a life that the supervisor takes for a crash at the start. */
const lookEveryMs = 5000;

/** With `storage.restartWhenFreed`: calls `restart` once the full disk that ended readiness takes a synced write again. */
export function awaitRoom({ paths, readiness, settings }: Core, restart: () => void): void {
  const hasRoom = () => {
    try {
      // Proving takes the reserve back, which an operator may still need if there is no more room than that.
      if (freeBytes(paths.state) <= 2 * reserveBytes(paths)) {
        return false;
      }
      proveStorage(paths);
      return true;
    } catch (error) {
      readiness.afterFailure('a test write', error);
      return false;
    }
  };
  try {
    if (readiness.mayFreeSpace && !readiness.lacksOnlyRoom) {
      probeWrite(paths.state);
    }
  } catch (error) {
    // This tells readiness what SQLite's error may have left unclear.
    readiness.afterFailure('a test write', error);
  }
  const timer = setInterval(() => {
    if (settings.current.storage.restartWhenFreed && readiness.lacksOnlyRoom && hasRoom()) {
      clearInterval(timer);
      console.error('There is room on the disk again, so the daemon leaves, to be started afresh.');
      restart();
    }
  }, lookEveryMs);
}
