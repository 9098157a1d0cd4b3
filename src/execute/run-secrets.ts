import { SalError } from '../base/errors.js';
import { Masker, maskText, spellingsOf } from '../base/masking.js';
import { Halt } from '../runs/halt.js';
import { noteGiven } from '../storage/given-secrets.js';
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
