import { existsSync } from 'node:fs';
import { readText } from '../../base/documents.js';
import { SalError } from '../../base/errors.js';
import { parseJson } from '../../base/json-text.js';
import { validate } from '../../base/validation.js';
import { fileStamp } from '../../storage/file-stamp.js';
import { type Settings, settingsSchema } from './schema.js';

export type WrittenSettings = Record<string, unknown>;

/** What the file says, without defaults and unchecked. */
export function readWrittenSettings(path: string): WrittenSettings {
  const text = existsSync(path) ? readText(path) : '';
  const hint = 'Correct the file, or start again from the defaults with `sal config reset --all`.';
  return text.trim() === '' ? {} : (parseJson(text, path, hint) as WrittenSettings);
}

export function readSettings(path: string): Settings {
  return validate(settingsSchema, readWrittenSettings(path), `settings in ${path}`);
}

/** The settings of a running daemon, which follow the file. */
export class LiveSettings {
  #stamp: string;
  #settings: Settings;
  #problem: SalError | undefined;
  #announced: Settings;

  constructor(private readonly path: string) {
    this.#stamp = fileStamp(path);
    this.#settings = readSettings(path);
    this.#announced = this.#settings;
  }

  /** The last valid settings, so that a slip in an editor doesn't stop the night's work. */
  get current(): Settings {
    this.#refresh();
    return this.#settings;
  }

  /** Why the file is being ignored, if it is. */
  get problem(): SalError | undefined {
    this.#refresh();
    return this.#problem;
  }

  /** For a new definition, which must not be bound to values that the file no longer holds. */
  requireValid(): Settings {
    const { problem } = this;
    if (problem) {
      throw problem;
    }
    return this.#settings;
  }

  /** Whether they have changed since the last call. Work that waits on a timer, or on nothing, has to be told. */
  takeChange(): boolean {
    const earlier = this.#announced;
    this.#announced = this.current;
    return this.#announced !== earlier;
  }

  #refresh(): void {
    try {
      const stamp = fileStamp(this.path);
      if (stamp !== this.#stamp) {
        this.#stamp = stamp;
        this.#settings = readSettings(this.path);
        this.#problem = undefined;
      }
    } catch (error) {
      this.#problem = SalError.from(error);
    }
  }
}
