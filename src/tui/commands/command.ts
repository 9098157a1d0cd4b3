import { parseCount } from '../../base/quantities.js';
import { stringify } from '../../base/yaml.js';
import type { Action } from '../../client/outbox.js';
import type { Dashboard } from '../dashboard.js';
import { Form, type FormSpec, Sheet } from '../dialogs.js';
import type { Focus } from '../focus.js';
import type { Source } from '../panes.js';
import { type Line, linesOf } from '../text.js';

export interface Command {
  title: string;
  /** Its key, and its word in the bottom line. */
  shortcut?: [key: string, word: string];
  /** Where to choose from, when the selection is nothing that it applies to. */
  choices?: Source;
  /** The command bound to these records, or null if it doesn't apply to them. */
  on(focus: Focus, ui: Dashboard): (() => unknown) | null;
}

type Target<T> = T | false | null | undefined;

/** A command on whatever `target` finds among the selected records. */
export function command<T>(
  spec: Omit<Command, 'on'> & {
    target(focus: Focus, ui: Dashboard): Target<T>;
    run(ui: Dashboard, target: T, focus: Focus): unknown;
  },
): Command {
  return {
    ...spec,
    on(focus, ui) {
      const target = spec.target(focus, ui);
      return target ? () => spec.run(ui, target, focus) : null;
    },
  };
}

export const always = () => true;

export function ask<Name extends string>(ui: Dashboard, spec: FormSpec<Name>): void {
  ui.dialog = new Form(spec as FormSpec<string>);
}

export function confirm(ui: Dashboard, action: Action, body: Line[]): void {
  ask(ui, { title: `${action.label}?`, body, submit: () => ui.send(action) });
}

/** Every field of a record, so that nothing which was bound goes unseen. */
export function showWhole(ui: Dashboard, title: string, summary: Line[], record: unknown): void {
  ui.dialog = new Sheet(title, [...summary, [], ...recordLines(record)]);
}

export function recordLines(record: unknown): Line[] {
  return linesOf(stringify(record, { lineWidth: 0, aliasDuplicateObjects: false }));
}

/** Undefined for a field that was left empty. */
export function optionalNumber(text: string): number | undefined {
  return text === '' ? undefined : parseCount(text);
}
