const tickMs = 1000;
const longestTickMs = 3 * tickMs;

/**
 * Counts only the time for which this process was awake. On macOS even the monotonic clock runs through sleep,
 * so time is added tick by tick, and a tick that comes very late counts as a short one.
 */
export class Stopwatch {
  #countedMs = 0;
  #lastTick = 0;
  #timer: NodeJS.Timeout | undefined;

  /** Calls `onAlarm` once, when `alarmMs` have been counted. */
  constructor(
    private readonly alarmMs = Number.POSITIVE_INFINITY,
    private readonly onAlarm: () => void = () => {},
  ) {
    this.resume();
  }

  get elapsedMs(): number {
    const running = this.#timer ? Math.min(performance.now() - this.#lastTick, longestTickMs) : 0;
    return this.#countedMs + running;
  }

  pause(): void {
    this.#countedMs = this.elapsedMs;
    clearTimeout(this.#timer);
    this.#timer = undefined;
  }

  resume(): void {
    this.pause();
    this.#lastTick = performance.now();
    const untilAlarm = Math.max(0, this.alarmMs - this.#countedMs);
    this.#timer = setTimeout(() => this.#tick(), Math.min(tickMs, untilAlarm));
  }

  #tick(): void {
    this.pause();
    if (this.#countedMs >= this.alarmMs) {
      this.onAlarm();
    } else {
      this.resume();
    }
  }
}
