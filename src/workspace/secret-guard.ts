import { SalError } from '../base/errors.js';
import { maskText } from '../base/masking.js';
import { type Fingerprint, findByFingerprint } from '../storage/given-secrets.js';
import type { Entry } from './entries.js';

/** Values, by name, that no artifact may hold. */
export type Secrets = Record<string, string>;

/** Refuses an entry whose name, link target or bytes hold a secret. */
export class SecretGuard {
  readonly #secrets: { name: string; length: number; findIn(bytes: Buffer): Buffer | undefined }[];
  readonly #overlap: number;
  #path = '';
  #tail: Buffer = Buffer.alloc(0);

  constructor(secrets: Secrets = {}, retired: Fingerprint[] = []) {
    const known = Object.entries(secrets).map(([name, value]) => ({ name, value: Buffer.from(value) }));
    this.#secrets = [
      ...known.map(({ name, value }) => ({
        name,
        length: value.length,
        findIn: (bytes: Buffer) => (bytes.includes(value) ? value : undefined),
      })),
      ...retired.map((print) => ({ ...print, findIn: (bytes: Buffer) => findByFingerprint(bytes, print) })),
    ];
    this.#overlap = Math.max(0, ...this.#secrets.map(({ length }) => length));
  }

  get isOnWatch(): boolean {
    return this.#secrets.length > 0;
  }

  inspectNames(entries: Entry[]): void {
    for (const entry of this.isOnWatch ? entries : []) {
      this.begin(entry);
    }
  }

  begin({ path, target = '' }: Entry): void {
    if (this.isOnWatch) {
      this.#path = path;
      this.#tail = Buffer.alloc(0);
      this.inspect(Buffer.from(`${path}\0${target}\0`));
    }
  }

  inspect(chunk: Buffer): void {
    if (!this.isOnWatch) {
      return;
    }
    const seen = Buffer.concat([this.#tail, chunk]);
    const found = this.#secrets.find(({ findIn }) => findIn(seen));
    if (found) {
      const values = this.#secrets.flatMap(({ findIn }) => findIn(Buffer.from(this.#path)) ?? []);
      const message = `${maskText(this.#path, values)} holds the value of the secret ${found.name}, and no artifact may.`;
      throw new SalError('invalid_input', message, 'Remove it, or list the file under `workspace.exclude`.');
    }
    this.#tail = seen.subarray(-this.#overlap);
  }
}
