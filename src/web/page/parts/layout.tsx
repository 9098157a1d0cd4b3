import { type ReactNode, useEffect } from 'react';
import { printable } from '../../../base/printable.js';
import type { Cell } from '../../../display/format.js';
import { Words } from './messages.js';

interface Frame {
  title: string;
  /** Beside the title. */
  note?: ReactNode;
  actions?: ReactNode;
  children: ReactNode;
}

export function Screen({ title, note, actions, trail, children }: Frame & { trail?: ReactNode }) {
  useEffect(() => {
    document.title = `${printable(title)} · sal`;
  }, [title]);
  return (
    <>
      <div className="heading">
        {trail && <p className="trail">{trail}</p>}
        <h1>{printable(title)}</h1>
        {note}
        <div className="actions">{actions}</div>
      </div>
      {children}
    </>
  );
}

export function Card({ title, note, actions, children }: Frame) {
  return (
    <section className="card" aria-label={title}>
      <div className="card-head">
        <h2>{printable(title)}</h2>
        {note}
        <div className="actions">{actions}</div>
      </div>
      {children}
    </section>
  );
}

/** Names and values, as `display` words them. A pair with no value is left out. */
export function Fields({ of }: { of: Record<string, Cell | false> }) {
  const present = Object.entries(of).filter(([, value]) => value || value === 0);
  return (
    <dl className="fields">
      {present.map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>
            <Words>{typeof value === 'object' && value ? value.text : String(value)}</Words>
          </dd>
        </div>
      ))}
    </dl>
  );
}

/** At a phone's width each row becomes a few lines. */
export function Table({ headings, children }: { headings: string[]; children: ReactNode }) {
  return (
    <table className="list">
      <thead>
        <tr>
          {headings.map((heading) => (
            <th key={heading}>{heading}</th>
          ))}
        </tr>
      </thead>
      <tbody>{children}</tbody>
    </table>
  );
}

interface ChoiceProps {
  label: string;
  value: string;
  options: (readonly [value: string, text: string])[];
  onChange(value: string): void;
}

export function Choice({ label, value, options, onChange }: ChoiceProps) {
  return (
    <select aria-label={label} value={value} onChange={({ target }) => onChange(target.value)}>
      {options.map(([each, text]) => (
        <option key={each} value={each}>
          {text}
        </option>
      ))}
    </select>
  );
}

/** Narrows a list that the page already holds. */
export function Filter({ label, onChange }: { label: string; onChange(text: string): void }) {
  return (
    <input type="search" aria-label={label} placeholder={label} onChange={({ target }) => onChange(target.value)} />
  );
}
