const mask = Buffer.from('***');
const nothing = Buffer.alloc(0);
/** A shorter line of a secret, such as a lone brace, would match ordinary output. */
const shortestTellingLine = 16;

/** Replaces secret values in one stream of bytes, wherever its chunks happen to be cut. */
export class Masker {
  #held: Buffer = nothing;
  /** How many of the held bytes a mask already stands for. */
  #covered = 0;

  /** `spellings` may grow while the stream runs. */
  constructor(private readonly spellings: readonly Buffer[]) {}

  /** The bytes that are safe to show now. An end that could begin a secret is held back. */
  push(chunk: Buffer): Buffer {
    if (this.spellings.length === 0) {
      return chunk;
    }
    const bytes = Buffer.concat([this.#held, chunk]);
    return this.#release(bytes, Math.min(...this.spellings.map((spelling) => startOfPartial(bytes, spelling))));
  }

  /** At the end of the stream: what was held back. */
  flush(): Buffer {
    return this.#release(this.#held, this.#held.length);
  }

  #release(bytes: Buffer, upTo: number): Buffer {
    const matches = this.spellings.flatMap((spelling) => matchesOf(bytes, spelling, upTo));
    const pieces: Buffer[] = [];
    let done = this.#covered;
    for (const { start, end } of matches.sort((left, right) => left.start - right.start)) {
      if (start >= done) {
        pieces.push(bytes.subarray(done, start), mask);
      }
      done = Math.max(done, end);
    }
    this.#held = bytes.subarray(upTo);
    this.#covered = Math.max(0, done - upTo);
    return Buffer.concat([...pieces, bytes.subarray(done, upTo)]);
  }
}

/** The ways in which a value shows in output: as it is, inside a JSON string, and line by line. */
export function spellingsOf(value: string): Buffer[] {
  const lines = value.split(/\r?\n/).filter((line) => line.length >= shortestTellingLine);
  return Array.from(new Set([value, JSON.stringify(value).slice(1, -1), ...lines]), (text) => Buffer.from(text));
}

export function maskText(text: string, spellings: readonly Buffer[]): string {
  const masker = new Masker(spellings);
  return Buffer.concat([masker.push(Buffer.from(text)), masker.flush()]).toString();
}

function matchesOf(bytes: Buffer, spelling: Buffer, before: number) {
  const matches: { start: number; end: number }[] = [];
  for (let start = bytes.indexOf(spelling); start >= 0 && start < before; start = bytes.indexOf(spelling, start + 1)) {
    matches.push({ start, end: start + spelling.length });
  }
  return matches;
}

/** Where the longest end of `bytes` that could grow into `spelling` begins. */
function startOfPartial(bytes: Buffer, spelling: Buffer): number {
  let start = Math.max(0, bytes.length - spelling.length + 1);
  while (start < bytes.length && (bytes[start] !== spelling[0] || !isPrefix(bytes.subarray(start), spelling))) {
    start++;
  }
  return start;
}

function isPrefix(part: Buffer, whole: Buffer): boolean {
  return part.equals(whole.subarray(0, part.length));
}
