/** Calls one of several callbacks. Its fault goes to the log, and doesn't keep the others from being called. */
export function isolate(what: string, callback: () => void): void {
  try {
    callback();
  } catch (error) {
    console.error(`${what} failed:`, error);
  }
}
