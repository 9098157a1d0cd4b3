import type { Core } from './core.js';

/** Waits on a topic until `read` gives news. With storage failed none can come, so a wait is then refused. */
export async function untilNews<T>(
  core: Core,
  topic: string,
  wait: { ms: number; signal: AbortSignal },
  read: () => T,
  isNews: (value: T) => boolean,
): Promise<T> {
  const value = await core.wakeups.until(topic, wait, read, (each) => isNews(each) || !core.readiness.ready);
  if (!isNews(value) && wait.ms > 0) {
    core.readiness.require();
  }
  return value;
}
