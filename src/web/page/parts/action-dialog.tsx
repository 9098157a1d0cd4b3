import { CheckCircleIcon } from '@primer/octicons-react';
import { createContext, type ReactNode, type SubmitEvent, use, useEffect, useRef, useState } from 'react';
import { SalError } from '../../../base/errors.js';
import { printable } from '../../../base/printable.js';
import type { MutationName } from '../../../protocol/methods.js';
import type { Calls, HostStatus } from '../../wire.js';
import { connection } from '../data/connection.js';
import { useHost } from '../data/hosts.js';
import { Failure, Words } from './messages.js';

type Send = <Name extends MutationName & keyof Calls>(
  method: Name,
  params: Calls[Name]['params'],
) => Promise<Calls[Name]['result']>;

/** Something that a person can do. It holds the records that were on the screen when its button was pressed. */
export interface Action {
  verb: string;
  /** What is done to. Without it, the action is taken at once. */
  title?: string;
  /** What will happen. */
  says: string;
  style?: 'primary' | 'danger';
  body?: ReactNode;
  /** Returns what happened. `values` are those of the fields in `body`. */
  act(send: Send, values: Record<string, string>): Promise<string>;
}

interface Asked {
  action: Action;
  host: HostStatus;
  /** One for all tries, so that it takes effect once. */
  requestId: string;
  error?: SalError;
}

const toastMs = 6000;
const Ask = createContext<(asked: Asked) => void>(() => {});

function perform({ action, host, requestId }: Asked, { takeover, ...values }: Record<string, string> = {}) {
  const delivery = { request_id: requestId, epoch: host.epoch ?? undefined, takeover: takeover ? true : undefined };
  return action.act((method, params) => connection.call(host.id, method, { ...params, ...delivery }), values);
}

export function ActionButton({ action }: { action: Action }) {
  const [ask, host] = [use(Ask), useHost()];
  return (
    <button
      type="button"
      className={action.style}
      title={action.says}
      // The second click of a double one may land on whatever took this button's place.
      onClick={({ detail }) => detail < 2 && ask({ action, host, requestId: crypto.randomUUID() })}
    >
      {action.verb}
    </button>
  );
}

export function ActionProvider({ children }: { children: ReactNode }) {
  const [asked, setAsked] = useState<Asked | null>(null);
  const [toast, setToast] = useState<{ text: string } | null>(null);
  useEffect(() => {
    const timer = toast && setTimeout(() => setToast(null), toastMs);
    return () => clearTimeout(timer ?? undefined);
  }, [toast]);
  const tell = (text: string) => setToast({ text });
  const ask = (next: Asked) =>
    next.action.title ? setAsked(next) : perform(next).then(tell, (error) => setAsked({ ...next, error }));
  return (
    <Ask value={ask}>
      {children}
      {asked && <Dialog key={asked.requestId} asked={asked} onDone={tell} onClose={() => setAsked(null)} />}
      <output className="toast" data-tone="green">
        {toast && (
          <p>
            <CheckCircleIcon /> <Words>{printable(toast.text)}</Words>
          </p>
        )}
      </output>
    </Ask>
  );
}

function Dialog({ asked, onDone, onClose }: { asked: Asked; onDone(text: string): void; onClose(): void }) {
  const { verb, title, says, style, body } = asked.action;
  const dialog = useRef<HTMLDialogElement>(null);
  const [error, setError] = useState(asked.error);
  const [isBusy, setBusy] = useState(false);
  const back = useRef<HTMLButtonElement>(null);
  useEffect(() => {
    dialog.current?.showModal();
    // Enter in an input submits its form, so a second press of the key that opened the dialog would confirm it.
    if (document.activeElement instanceof HTMLInputElement) {
      back.current?.focus();
    }
  }, []);
  const submit = async (event: SubmitEvent<HTMLFormElement>) => {
    event.preventDefault();
    setBusy(true);
    try {
      onDone(await perform(asked, Object.fromEntries(new FormData(event.currentTarget)) as Record<string, string>));
      dialog.current?.close();
    } catch (caught) {
      setError(SalError.from(caught));
      setBusy(false);
    }
  };
  return (
    <dialog ref={dialog} onClose={onClose} aria-labelledby="dialog-title">
      <form onSubmit={submit}>
        <h2 id="dialog-title">{printable(title ?? verb)}</h2>
        <p>
          <Words>{says}</Words>
        </p>
        {body}
        {error && <Failure error={inWordsOfPage(error, verb)} />}
        {error?.code === 'not_controller' && (
          <label className="check">
            <input type="checkbox" name="takeover" /> Take the session from the client that controls it
          </label>
        )}
        <div className="actions">
          <button type="button" ref={back} onClick={() => dialog.current?.close()}>
            Back
          </button>
          <button
            type="submit"
            className={style ?? 'primary'}
            disabled={isBusy || error?.code === 'stale_revision'}
            onClick={(event) => event.detail > 1 && event.preventDefault()}
          >
            {verb}
          </button>
        </div>
      </form>
    </dialog>
  );
}

/** The daemon's hints for these name flags, which a page doesn't have. */
function inWordsOfPage({ code, message, hint }: SalError, verb: string): SalError {
  const hints: Partial<Record<string, string>> = {
    acceptance_unknown: `It may have been accepted. Press ${verb} again: it takes effect once.`,
    stale_revision: 'It changed after you opened this, and nothing was done. Go back, and look at it as it is now.',
    not_controller: 'Wait for it to leave, or take over.',
  };
  const ticked = hint
    ?.replace(/^Add --merge\b/, 'Tick “Merge with later edits”')
    .replace(/^Add --markers\b/, 'Tick “Write conflicts too”');
  return new SalError(code, message, hints[code] ?? ticked);
}
