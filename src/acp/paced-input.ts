import { once } from 'node:events';
import type { Readable, Writable } from 'node:stream';
import { setImmediate as nextTurn } from 'node:timers/promises';

/**
 * Hands the editor's messages to the SDK at the pace at which it takes them, one a turn, and none while the editor
 * leaves its replies unread. The SDK itself would read on, and hold every message and reply.
 */
export function pacedInput(input: Readable, output: Writable): ReadableStream<Uint8Array> {
  const lines = pacedLines(input, output);
  return new ReadableStream({
    async pull(controller) {
      const { done, value } = await lines.next();
      return done ? controller.close() : controller.enqueue(value);
    },
    cancel: () => void input.destroy(),
  });
}

async function* pacedLines(input: Readable, output: Writable): AsyncGenerator<Buffer, void> {
  for await (const chunk of input as AsyncIterable<Buffer>) {
    for (let start = 0; start < chunk.length; ) {
      const end = chunk.indexOf(10, start) + 1 || chunk.length;
      await (output.writableNeedDrain ? once(output, 'drain') : nextTurn());
      yield chunk.subarray(start, end);
      start = end;
    }
  }
}
