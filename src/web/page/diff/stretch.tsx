import { createElement, memo, type ReactNode } from 'react';
import { printableLines } from '../../../base/printable.js';
import { type Line, type Row, type Stretch, unified } from './changes.js';
import { highlight } from './highlight.js';

const longestLine = 10_000;

/** A carriage return is shown only where it may be the change, as git does. */
function shown({ text, kind }: Line): string {
  const whole = kind === 'same' ? text.replace(/\r$/, '') : text;
  const rest = whole.length > longestLine ? ` … and ${whole.length - longestLine} more characters` : '';
  return printableLines(whole.slice(0, longestLine)) + rest;
}

/** Each side is highlighted as a whole, so that a string or a comment may run over lines. */
function codeOf(path: string, rows: Row[]): Map<Line | undefined, ReactNode> {
  const entries = [0, 1].flatMap((side) => {
    const lines = rows.flatMap((row) => row[side] ?? []);
    const tokens = highlight(path, lines.map(shown));
    return lines.map((line, index) => {
      const spans = tokens[index]?.map(({ text, className }) =>
        className ? createElement('span', { className }, text) : text,
      );
      const ending = line.isUnended && <small> (no line ending)</small>;
      const tag = { added: 'ins', removed: 'del', same: 'code' }[line.kind];
      return [line, createElement(tag, null, ...(spans ?? []), ending)] as const;
    });
  });
  return new Map(entries);
}

export const StretchView = memo(({ path, stretch, isSplit }: { path: string; stretch: Stretch; isSplit: boolean }) => {
  const code = codeOf(path, stretch.rows);
  const number = (line?: Line, kind = line?.kind) => <b className={kind} data-number={line?.number} />;
  const rows = (isSplit ? stretch.rows : unified(stretch.rows)).map(([before, after]) => {
    const only = after ?? before;
    const cells = isSplit
      ? [number(before), code.get(before) ?? <i />, number(after), code.get(after) ?? <i />]
      : [number(before, only?.kind), number(after, only?.kind), code.get(only)];
    return createElement('div', { className: isSplit ? 'diff-row split' : 'diff-row' }, ...cells);
  });
  return createElement('div', null, stretch.heading && <div className="hunk">{stretch.heading}</div>, ...rows);
});
