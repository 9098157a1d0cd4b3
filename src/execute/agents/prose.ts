import type { Masker } from '../../base/masking.js';
import { printableLines } from '../../base/printable.js';
import type { LogStream } from './host.js';

/** An agent's running text in a log. It is escaped and indented, so that it can't pass for a line of sal's own. */
export class Prose {
  #isMidLine = false;

  /** Secrets are masked first, because one that has been indented or escaped would no longer be found. */
  constructor(
    private readonly log: LogStream,
    private readonly masker: Masker,
    private readonly indent: string,
  ) {}

  write(text: string): void {
    this.#show(this.masker.push(Buffer.from(text)));
  }

  endLine(): void {
    this.#show(this.masker.flush());
    if (this.#isMidLine) {
      this.#show(Buffer.from('\n'));
    }
  }

  #show(masked: Buffer): void {
    if (masked.length > 0) {
      const text = printableLines(masked.toString());
      this.log.write(Buffer.from(text.replace(this.#isMidLine ? /(?<=\n)(?=.)/g : /^(?=.)/gm, this.indent)));
      this.#isMidLine = !text.endsWith('\n');
    }
  }
}
