import { SalError } from '../base/errors.js';
import { Masker, maskText, spellingsOf } from '../base/masking.js';
import type { Core } from '../core/core.js';
import { Halt } from '../runs/halt.js';
import { logDirectory } from '../runs/log-directory.js';
import { noteGiven } from '../storage/given-secrets.js';
import { RunLog, rawLogIn } from '../storage/run-log.js';
import { readSecrets, secretValues } from '../storage/secrets-file.js';

/** Hands secrets to the commands of one run, and keeps their values out of what the run records. */
export class RunSecrets {
  readonly #values = new Set<string>();
  readonly #spellings: Buffer[] = [];

  constructor(
    private readonly state: string,
    /** Where the run keeps the fingerprints of the values that it is given. */
    private readonly directory?: string,
  ) {
    // Every secret is masked, named or not: a command that isn't sandboxed can read the file.
    try {
      this.#learn(Array.from(readSecrets(state).values(), (secret) => secret.value));
    } catch {
      // A file that can't be read stops only the runs that name a secret.
    }
  }

  /** The present values, for an environment. Throws a `Halt` if one is not set. */
  environment(names: readonly string[]): Record<string, string> {
    try {
      const values = secretValues(this.state, names);
      this.#learn(Object.values(values));
      if (this.directory) {
        noteGiven(this.directory, values);
      }
      return values;
    } catch (caught) {
      const { message, hint } = SalError.from(caught);
      throw Halt.for('secret_missing', `${message} ${hint ?? ''}`.trim());
    }
  }

  /** For any text from a command or an agent that goes into the ledger or a prompt. */
  mask(text: string): string {
    return maskText(text, this.#spellings);
  }

  /** For one stream of output. */
  masker(): Masker {
    return new Masker(this.#spellings);
  }

  #learn(values: string[]): void {
    for (const value of values.filter((candidate) => !this.#values.has(candidate))) {
      this.#values.add(value);
      this.#spellings.push(...spellingsOf(value));
    }
  }
}

/** `raw` is an agent's noise, which only the raw log gets. */
export type LogPart = 'transcript' | 'raw';

/** A run's log, in which no secret is ever written. */
export class MaskedLog extends RunLog {
  readonly #masker: Masker;
  /** Only where an agent is at work. It gets all that this log gets, and the noise in between. */
  readonly raw: RunLog | undefined;

  constructor(secrets: RunSecrets, directory: string, capBytes: number, onGrowth: () => void, hasRaw = false) {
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
