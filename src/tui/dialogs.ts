import { LineEditor } from './line-editor.js';
import { Pager } from './pager.js';
import type { Keypress } from './terminal.js';
import type { Line } from './text.js';

export type Dialog = Menu | Form | Sheet;

/** Something to read. */
export class Sheet {
  readonly pager: Pager;

  constructor(
    readonly title: string,
    lines: Line[],
  ) {
    this.pager = new Pager(lines);
  }
}

export interface Choice {
  line: Line;
  /** The heading that it is listed under. */
  group?: string;
  /** Shown at the right. */
  note?: string;
  choose(): unknown;
}

/** A list that is narrowed by typing. */
export class Menu {
  readonly search = new LineEditor();
  index = 0;

  constructor(
    readonly title: string,
    private readonly choices: Choice[],
  ) {}

  /** Those that contain every word typed. */
  get matches(): Choice[] {
    const words = this.search.text.toLowerCase().split(/\s+/);
    return this.choices.filter(({ line, group = '', note = '' }) => {
      const text = [group, ...line.map((span) => span.text), note].join(' ').toLowerCase();
      return words.every((word) => text.includes(word));
    });
  }

  press(key: Keypress): void {
    const step = { up: -1, down: 1, pageup: -10, pagedown: 10 }[key.name];
    if (step === undefined) {
      this.search.press(key);
    }
    this.index = step === undefined ? 0 : Math.max(0, Math.min(this.index + step, this.matches.length - 1));
  }
}

export interface Field {
  label: string;
  value?: string;
  hint?: string;
  /** The only values that it can have. */
  options?: string[];
}

export interface FormSpec<Name extends string> {
  title: string;
  /** What is being decided on. */
  body?: Line[];
  fields?: Record<Name, Field>;
  /** What the values would come to, as they are typed. */
  preview?(values: Record<Name, string>): Line | null;
  submit(values: Record<Name, string>): Promise<unknown>;
}

/** Fields to fill in or, with none, a question to confirm. It acts on the records as they were when it opened. */
export class Form {
  readonly title: string;
  readonly body: Pager;
  readonly fields: (Field & { name: string; editor: LineEditor })[];
  index = 0;
  problem: string | null = null;
  /** The outbox entry of the try that had that problem. */
  rejectedEntryId: string | null = null;
  isSending = false;

  constructor(private readonly spec: FormSpec<string>) {
    this.title = spec.title;
    this.body = new Pager(spec.body);
    this.fields = Object.entries(spec.fields ?? {}).map(([name, field]) => ({
      ...field,
      name,
      editor: new LineEditor(field.value ?? field.options?.[0]),
    }));
  }

  get preview(): Line | null {
    return this.spec.preview?.(this.#values) ?? null;
  }

  get #values(): Record<string, string> {
    return Object.fromEntries(this.fields.map(({ name, editor }) => [name, editor.text.trim()]));
  }

  submit(): Promise<unknown> {
    return this.spec.submit(this.#values);
  }

  press(key: Keypress): void {
    const field = this.fields[this.index];
    const step = { tab: 1, down: 1, 'shift+tab': -1, up: -1 }[key.name];
    if (!field || key.name === 'pageup' || key.name === 'pagedown') {
      this.body.scroll(key.name);
    } else if (step !== undefined) {
      this.index = (this.index + step + this.fields.length) % this.fields.length;
    } else if (field.options) {
      const turn = { right: 1, ' ': 1, left: -1 }[key.name] ?? 0;
      const next = (field.options.indexOf(field.editor.text) + turn) % field.options.length;
      field.editor = new LineEditor(field.options.at(next));
    } else {
      field.editor.press(key);
    }
  }
}
