/** Cuts a byte stream into lines, without ever holding more than `maxBytes` of one. */
export class LineSplitter {
  #parts: Buffer[] = [];
  #bytes = 0;

  constructor(
    private readonly maxBytes: number,
    private readonly onLine: (line: string) => void,
    /** Called once for each line that is too long. The rest of that line is dropped. */
    private readonly onOverflow: () => void,
  ) {}

  push(chunk: Buffer): void {
    let start = 0;
    for (let end = chunk.indexOf(10); end !== -1; end = chunk.indexOf(10, start)) {
      this.#take(chunk.subarray(start, end));
      this.#endLine();
      start = end + 1;
    }
    this.#take(chunk.subarray(start));
  }

  #take(part: Buffer): void {
    if (part.length === 0 || this.#bytes > this.maxBytes) {
      return;
    }
    this.#bytes += part.length;
    this.#parts.push(part);
    if (this.#bytes > this.maxBytes) {
      this.#parts = [];
      this.onOverflow();
    }
  }

  #endLine(): void {
    const line = Buffer.concat(this.#parts).toString().trim();
    this.#parts = [];
    this.#bytes = 0;
    if (line !== '') {
      this.onLine(line);
    }
  }
}
