import { SalError } from '../base/errors.js';
import { sentences } from '../base/sentences.js';
import type { Dashboard } from './dashboard.js';
import type { Form } from './dialogs.js';

/** No change to a form can answer these: its records are out of date or not ours, or the outbox has the action. */
const finalErrors = ['stale_revision', 'not_controller', 'consumed', 'acceptance_unknown'];

/** A form with a mistake in it stays open, so that nothing has to be typed again. */
export async function submit(ui: Dashboard, form: Form): Promise<void> {
  if (form.isSending) {
    return;
  }
  form.isSending = true;
  form.problem = null;
  try {
    dropCorrected(ui, form);
    await form.submit();
  } catch (caught) {
    const error = SalError.from(caught);
    const canCorrect = form.fields.length > 0 && !finalErrors.includes(error.code);
    if (canCorrect && ui.dialog === form) {
      askForCorrection(ui, form, error);
    } else {
      ui.report(error);
    }
  }
  form.isSending = false;
  ui.dialog = ui.dialog === form && form.problem === null ? null : ui.dialog;
  ui.changed();
}

function askForCorrection(ui: Dashboard, form: Form, { message, hint }: SalError): void {
  const rejected = ui.host.courier
    .entries()
    .findLast(({ writer, error }) => writer.pid === process.pid && error?.message === message);
  form.rejectedEntryId = rejected?.id ?? null;
  form.problem = sentences(message, hint);
  ui.notice = null;
}

/** A rejected action is kept for review, and correcting it in its form is that review. */
function dropCorrected({ host: { outbox } }: Dashboard, form: Form): void {
  if (form.rejectedEntryId !== null && outbox.has(form.rejectedEntryId)) {
    outbox.drop(form.rejectedEntryId);
  }
  form.rejectedEntryId = null;
}
