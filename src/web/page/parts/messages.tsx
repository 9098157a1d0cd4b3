import { AlertIcon, type Icon } from '@primer/octicons-react';
import type { UseQueryResult } from '@tanstack/react-query';
import { createElement, type ReactNode } from 'react';
import { SalError } from '../../../base/errors.js';
import { printable, printableLines } from '../../../base/printable.js';
import type { Colour } from '../../../display/format.js';

/** One of sal's messages, with what it puts between backquotes set as code. */
export function Words({ children }: { children: string }) {
  const pieces = printableLines(children).split(/`([^`\n]+)`/);
  return createElement(
    'span',
    null,
    ...pieces.map((piece, index) => (index % 2 ? createElement('code', null, piece) : piece)),
  );
}

/** Text that is shown as it is. */
export function Verbatim({ children }: { children: string }) {
  return <pre className="verbatim">{printableLines(children.trimEnd())}</pre>;
}

interface Message {
  icon?: Icon;
  title: string;
  children?: string | null;
}

export function Notice({
  tone,
  icon: Mark = AlertIcon,
  title,
  children,
  link,
}: Message & { tone: Colour; link?: ReactNode }) {
  return (
    <div className="notice" data-tone={tone} role={tone === 'red' ? 'alert' : undefined}>
      <Mark />
      <p>
        <strong>
          <Words>{title}</Words>
        </strong>
        {children && <Words>{children}</Words>} {link}
      </p>
    </div>
  );
}

export function Empty({ icon: Mark = AlertIcon, title, children }: Message) {
  return (
    <div className="empty">
      <Mark size={24} />
      <strong>{printable(title)}</strong>
      {children && <Words>{children}</Words>}
    </div>
  );
}

export function Failure({ error }: { error: unknown }) {
  const { message, hint } = SalError.from(error);
  return (
    <Notice tone="red" title={message}>
      {hint}
    </Notice>
  );
}

export function Loading() {
  return (
    <p className="loading" aria-busy="true">
      Loading…
    </p>
  );
}

/** What was last read stays while its host is away, which the page says elsewhere. */
export function Loaded<Data>({ query, children }: { query: UseQueryResult<Data>; children(data: Data): ReactNode }) {
  const { data, error, isEnabled } = query;
  const isAway = error instanceof SalError && ['unreachable', 'acceptance_unknown'].includes(error.code);
  if (error && !(isAway && data !== undefined)) {
    return <Failure error={error} />;
  }
  return data === undefined ? isEnabled && <Loading /> : children(data);
}
