import type { Masker } from '../base/masking.js';
import type { Core } from '../core/core.js';
import { logDirectory } from '../runs/log-directory.js';
import { RunLog, rawLogIn } from '../storage/run-log.js';
import type { RunSecrets } from './run-secrets.js';

/** `raw` is an agent's noise, which only the raw log gets. */
export type LogPart = 'transcript' | 'raw';

/** A run's log, in which no secret is ever written. */
export class MaskedLog extends RunLog {
  readonly #masker: Masker;
  /** Only where an agent is at work. It gets all that this log gets, and the noise in between. */
  readonly raw: RunLog | undefined;

  constructor(secrets: RunSecrets, directory: string, capBytes: number, onGrowth: () => void, hasRaw: boolean) {
    super(directory, capBytes, onGrowth);
    this.#masker = secrets.masker();
    this.raw = hasRaw ? new RunLog(rawLogIn(directory), capBytes, onGrowth) : undefined;
  }

  override append(output: Buffer | string): void {
    this.#write(this.#masker.push(typeof output === 'string' ? Buffer.from(output) : output));
  }

  /** At the end of an attempt: writes what was held back because it could have begun a secret. */
  flush(): void {
    const rest = this.#masker.flush();
    if (rest.length > 0) {
      this.#write(rest);
    }
  }

  override close(): void {
    super.close();
    this.raw?.close();
  }

  #write(masked: Buffer): void {
    this.raw?.append(masked);
    super.append(masked);
  }
}

/** The log of a run or of an entry, whose followers wait on its id. */
export function openLog(core: Core, id: string, secrets: RunSecrets, hasRaw: boolean): MaskedLog {
  const onGrowth = () => core.wakeups.announce(id);
  return new MaskedLog(secrets, logDirectory(core, id), core.settings.current.logs.maxBytes, onGrowth, hasRaw);
}
