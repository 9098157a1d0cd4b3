import { sentences } from '../../base/sentences.js';
import type { Standing } from '../../client/leases.js';
import { liveShortcuts } from '../commands/palette.js';
import type { Dashboard } from '../dashboard.js';
import { Form, Menu } from '../dialogs.js';
import { paneNames } from '../panes.js';
import { dim, type Line, lengthOf, plain, type Span } from '../text.js';

const standings: Record<Standing, Span> = {
  controlling: { text: 'in control', colour: 'green' },
  watching: { text: 'watching', colour: 'yellow' },
  taken_over: { text: 'taken over', colour: 'red' },
};

/** What the names of all the panes need. */
const namedTabsColumns = 68;

function joined(parts: (Span | false | 0 | undefined)[]): Line {
  return parts.filter((part) => !!part).flatMap((part, index) => (index === 0 ? [part] : [dim(' · '), part]));
}

function standingOf({ host, sessionId }: Dashboard): Standing | undefined {
  return sessionId === null ? undefined : host.leases.standing(sessionId);
}

function readiness({ outage, overview }: Dashboard): Span {
  if (outage || !overview) {
    return outage ? { text: '○ reconnecting', colour: 'red' } : dim('○ connecting');
  }
  return overview.daemon.ready ? { text: '● ready', colour: 'green' } : { text: '✗ not ready', colour: 'red' };
}

export function header(ui: Dashboard): { left: Line; right: Line } {
  const { attention = 0, counts = {} } = (!ui.outage && ui.overview) || {};
  const rejected = ui.saved.filter(({ error }) => error).length;
  const unsent = ui.saved.length - rejected;
  const standing = standingOf(ui);
  const facts = joined([
    readiness(ui),
    attention && { text: `${attention} ${attention === 1 ? 'needs' : 'need'} you`, colour: 'yellow' },
    counts.running && { text: `${counts.running} running`, colour: 'cyan' },
    counts.queued && plain(`${counts.queued} queued`),
  ]);
  return {
    left: [{ text: 'sal', colour: 'bold' }, plain(ui.host.remote ? ` ${ui.host.remote.host}  ` : '  '), ...facts],
    right: joined([
      unsent && { text: `${unsent} unsent`, colour: 'yellow' },
      rejected && { text: `${rejected} rejected`, colour: 'red' },
      standing && standings[standing],
    ]),
  };
}

export function tabs({ listing, size }: Dashboard): Line {
  return paneNames.flatMap((pane, index) =>
    pane === listing.pane
      ? [{ text: `[${index + 1} ${pane}]`, isInverse: true }]
      : [dim(` ${index + 1} `), plain(size.columns < namedTabsColumns ? '' : `${pane} `)],
  );
}

/** How the last action went or, failing that, whatever is wrong. */
export function notice(ui: Dashboard): Span {
  const { outage, overview, link } = ui;
  const control = {
    controlling: null,
    watching: 'Another client controls the session. Press T to take control.',
    taken_over: 'Another client has taken over the session. Press T to take it back.',
  }[standingOf(ui) ?? 'controlling'];
  const fault = outage ? sentences(outage.message, outage.hint) : overview?.daemon.reason;
  const warning = control ?? link?.warning ?? overview?.warnings[0] ?? '';
  return ui.notice ?? (fault ? { text: fault, colour: 'red' } : { text: warning, colour: 'yellow' });
}

function keyLine(keys: string[][]): Line {
  return keys.flatMap(([key = '', word]) => [{ text: key, colour: 'bold' as const }, dim(` ${word}  `)]);
}

/** The keys that do something now. */
export function footer(ui: Dashboard): { left: Line; right: Line } {
  const { dialog, isZoomed } = ui;
  if (dialog instanceof Form && dialog.isSending) {
    return { left: [dim('Sending…  '), ...keyLine([['Esc', 'close']])], right: [] };
  }
  if (dialog instanceof Form) {
    const fields = dialog.fields.length > 1 ? [['Tab', 'next field']] : [];
    const options = dialog.fields[dialog.index]?.options ? [['←→', 'choose']] : [];
    return { left: keyLine([['Enter', 'confirm'], ...fields, ...options, ['Esc', 'close']]), right: [] };
  }
  if (dialog) {
    const keys =
      dialog instanceof Menu
        ? [
            ['↑↓', 'select'],
            ['Enter', 'choose'],
          ]
        : [['↑↓', 'scroll']];
    return { left: keyLine([...keys, ['Esc', 'close']]), right: [] };
  }
  const right: Line = [...keyLine([['^K', 'commands']]), { text: '?', colour: 'bold' }, dim(' keys')];
  const keys = [
    ...(isZoomed ? [['Esc', 'back']] : []),
    ...liveShortcuts(ui),
    ...(ui.listing.selected && !isZoomed ? [['Enter', 'zoom']] : []),
    ['q', 'quit'],
  ];
  const room = ui.size.columns - lengthOf(right) - 3;
  return { left: keyLine(keys.filter((_, last) => lengthOf(keyLine(keys.slice(0, last + 1))) <= room)), right };
}
