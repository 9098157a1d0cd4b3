import { limits } from '../base/limits.js';
import type { Masker } from '../base/masking.js';
import type { RunLog } from '../storage/run-log.js';
import type { LogPart, MaskedLog } from './masked-log.js';
import type { RunSecrets } from './run-secrets.js';

/** One command's output on its way to the log. It is masked before its end is cut off, so no part of a secret stays. */
export class CommandOutput {
  readonly #masker: Masker;
  readonly #log: RunLog;
  #tail = Buffer.alloc(0);

  constructor({ secrets, log }: { secrets: RunSecrets; log: MaskedLog }, part: LogPart = 'transcript') {
    this.#masker = secrets.masker();
    this.#log = (part === 'raw' && log.raw) || log;
  }

  readonly write = (bytes: Buffer): void => this.#keep(this.#masker.push(bytes));

  /** Returns the last of the output. */
  end(): string {
    this.#keep(this.#masker.flush());
    return this.#tail.toString();
  }

  #keep(bytes: Buffer): void {
    const kept = limits.failureOutputBytes;
    this.#log.append(bytes);
    this.#tail = Buffer.concat([this.#tail, bytes.subarray(-kept)]).subarray(-kept);
  }
}
