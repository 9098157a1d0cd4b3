/**
 * Gathers what is sent during one turn of the event loop into one message. Waking another thread costs more than most
 * orders do, and answers that arrive together share a commit.
 */
export function inBatches<Item>(post: (items: Item[]) => void): (item: Item) => void {
  const waiting: Item[] = [];
  return (item) => {
    if (waiting.push(item) === 1) {
      setImmediate(() => post(waiting.splice(0)));
    }
  };
}
