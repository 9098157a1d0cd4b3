import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { shellQuote } from '../../dist/base/shell-words.js';
import { linesOf, scratchDirectory } from './files.ts';

/** A `notify.command` that keeps what it is sent, outside any state directory. */
export function mailbox() {
  const path = join(scratchDirectory(), 'mailbox');
  writeFileSync(path, '');
  const items = () => linesOf(path).map((line) => JSON.parse(line));
  return {
    command: `cat >> ${shellQuote(path)}`,
    items,
    /** The first item of this kind, once it has come. An unready daemon records no event to await. */
    async receives(kind) {
      const find = () => items().find((item) => item.kind === kind);
      await expect.poll(find, { timeout: 30_000 }).toBeDefined();
      return find();
    },
  };
}
