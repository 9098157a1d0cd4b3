/** Returns once the message has gone to the process that forked this one, or at once if that has hung up. */
export function tellParent(message: object): Promise<unknown> {
  return new Promise((resolve) => (process.connected ? process.send?.(message, resolve) : resolve(undefined)));
}
