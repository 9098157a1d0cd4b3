import type { Writable } from 'node:stream';
import { Box, render } from 'ink';
import { useCallback, useSyncExternalStore } from 'react';
import type { Dashboard } from '../dashboard.js';
import { detailTabs } from '../detail.js';
import { layoutOf, smallestSize } from '../layout.js';
import { dim, plain, wrap } from '../text.js';
import { footer, header, notice, tabs } from './bars.js';
import { DialogView } from './dialog.js';
import { Ends, Lines, Panel } from './lines.js';
import { List } from './list.js';

const mostNoticeRows = 3;

/** In debug mode Ink writes each frame whole and moves no cursor, which is what `frames` takes. */
export function draw(ui: Dashboard, frames: Writable) {
  return render(<App ui={ui} />, { stdout: frames as NodeJS.WriteStream, debug: true, patchConsole: false });
}

function App({ ui }: { ui: Dashboard }) {
  const subscribe = useCallback(
    (redraw: () => void) => {
      ui.on('change', redraw);
      return () => void ui.off('change', redraw);
    },
    [ui],
  );
  useSyncExternalStore(subscribe, () => ui.version);
  const { columns, rows } = ui.size;
  const isTooSmall = columns < smallestSize.columns || rows < smallestSize.rows;
  return (
    <Box flexDirection="column" width={columns} height={rows}>
      {isTooSmall ? <Lines lines={[[plain('The terminal is too small.')]]} /> : <Screen ui={ui} />}
    </Box>
  );
}

function Screen({ ui }: { ui: Dashboard }) {
  const { columns, rows } = ui.size;
  const noticeLines = wrap([notice(ui)], columns - 2).slice(0, mostNoticeRows);
  const { body, list, detail, isSideBySide } = layoutOf({ columns, rows: rows - noticeLines.length + 1 });
  const title = [
    ...detailTabs.map((tab) =>
      tab === ui.detail.tab ? { text: `[${tab}]`, colour: 'bold' as const } : dim(` ${tab} `),
    ),
    dim(' ←→'),
  ];
  return (
    <>
      <Ends {...header(ui)} />
      <Ends left={tabs(ui)} right={[]} />
      <Box height={body.rows} flexShrink={0} flexDirection={isSideBySide ? 'row' : 'column'}>
        {ui.dialog && <DialogView dialog={ui.dialog} size={body} />}
        {!ui.dialog && !ui.isZoomed && <List listing={ui.listing} size={list} />}
        {!ui.dialog && <Panel title={title} pager={ui.detail.pager} size={ui.isZoomed ? body : detail} />}
      </Box>
      <Box flexDirection="column" flexShrink={0} paddingX={1}>
        <Lines lines={noticeLines} />
      </Box>
      <Ends {...footer(ui)} />
    </>
  );
}
