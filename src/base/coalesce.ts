/** Wraps work so that it never overlaps itself. All the calls made during one pass share the next. */
export function coalesce(work: () => Promise<void>): () => Promise<void> {
  let latest: Promise<void> = Promise.resolve();
  let isQueued = false;
  const pass = () => {
    isQueued = false;
    return work();
  };
  return () => {
    if (!isQueued) {
      isQueued = true;
      latest = latest.then(pass, pass);
    }
    return latest;
  };
}
