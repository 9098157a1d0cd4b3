import { ChevronDownIcon, ChevronUpIcon } from '@primer/octicons-react';
import { useVirtualizer } from '@tanstack/react-virtual';
import { type PropsWithChildren, useDeferredValue, useEffect, useLayoutEffect, useMemo, useRef, useState } from 'react';
import type { Occurrence, RunRecords } from '../../../protocol/records.js';
import { useAddressField } from '../data/address-fields.js';
import { download } from '../data/download.js';
import { Failure } from '../parts/messages.js';
import { Windowed } from '../parts/windowed.js';
import { LogBlock } from './block.js';
import { type Block, folded, mostMatches, search } from './log-text.js';
import { useLog } from './use-log.js';

const lineHeight = 20;

/** A run with an agent has a raw log besides its transcript. */
export function LogView({ records: { occurrence: run, task } }: { records: RunRecords }) {
  const [raw, setRaw] = useAddressField('raw');
  return (
    <Log key={raw} run={run} isRaw={raw !== ''} version={`${run.state} ${task?.attempts.length}`}>
      {task?.plan.agent && (
        <label className="check" title="With the agent's thoughts, its standard error and its tools' output">
          <input type="checkbox" checked={raw !== ''} onChange={({ target }) => setRaw(target.checked ? '1' : '')} />{' '}
          Raw
        </label>
      )}
    </Log>
  );
}

function Log({
  run,
  isRaw,
  version,
  children,
}: PropsWithChildren<{ run: Occurrence; isRaw: boolean; version: string }>) {
  const { blocks, isCut, isRead, error } = useLog(run.id, isRaw, version);
  const [attempt] = useAddressField('attempt');
  const [typed, setTyped] = useState('');
  const [turn, setTurn] = useState(0);
  const [follows, setFollows] = useState(attempt === '');
  const wanted = folded(useDeferredValue(typed));
  const matches = useMemo(() => search(blocks, wanted), [blocks, wanted]);
  const place = ((turn % matches.length) + matches.length) % matches.length;
  const { block: matchBlock, nth } = matches[place] ?? { block: -1, nth: -1 };

  const frame = useRef<HTMLElement>(null);
  const rows = useVirtualizer({
    count: blocks.length,
    getScrollElement: () => frame.current,
    estimateSize: (index) => Math.max(1, blocks[index]?.lines ?? 0) * lineHeight,
  });
  const height = rows.getTotalSize();
  const lastTop = useRef(0);
  useLayoutEffect(() => {
    if (follows && frame.current) {
      frame.current.scrollTop = height;
      lastTop.current = frame.current.scrollTop;
    }
  }, [follows, height]);

  const attemptBlock = attempt ? blocks.findIndex(({ heading }) => heading?.id === attempt) : -1;
  useEffect(() => {
    if (attemptBlock !== -1) {
      rows.scrollToIndex(attemptBlock, { align: 'start' });
    }
  }, [rows, attemptBlock]);

  // A match can be brought into sight only once its block is drawn.
  const shownMatch = useRef('');
  useEffect(() => {
    const key = `${wanted} ${turn} ${matchBlock}`;
    const mark = frame.current?.querySelector('mark.current');
    if (matchBlock !== -1 && key !== shownMatch.current && frame.current) {
      const top = mark
        ? frame.current.scrollTop + mark.getBoundingClientRect().top - frame.current.getBoundingClientRect().top - 120
        : rows.getOffsetForIndex(matchBlock, 'start')?.[0];
      frame.current.scrollTo({ top });
      shownMatch.current = mark ? key : '';
    }
  });

  const onScroll = () => {
    const { scrollTop, scrollHeight, clientHeight } = frame.current as HTMLElement;
    const isAtEnd = scrollHeight - scrollTop - clientHeight < lineHeight;
    if (scrollTop < lastTop.current && !isAtEnd) {
      setFollows(false);
    }
    lastTop.current = scrollTop;
  };
  const find = (text: string, next: number) => {
    setTyped(text);
    setTurn(next);
    setFollows(false);
  };
  const tally =
    matches.length === 0 ? 'No match' : `${place + 1} of ${matches.length}${matches.length === mostMatches ? '+' : ''}`;

  return (
    <div className="card">
      <div className="toolbar">
        <input
          type="search"
          aria-label="Search the log"
          placeholder="Search the log"
          value={typed}
          onChange={({ target }) => find(target.value, 0)}
          onKeyDown={({ key, shiftKey }) => key === 'Enter' && find(typed, turn + (shiftKey ? -1 : 1))}
        />
        {wanted && (
          <>
            <button type="button" aria-label="Previous match" onClick={() => find(typed, turn - 1)}>
              <ChevronUpIcon />
            </button>
            <button type="button" aria-label="Next match" onClick={() => find(typed, turn + 1)}>
              <ChevronDownIcon />
            </button>
            <output className="muted">{tally}</output>
          </>
        )}
        <div className="actions">
          {children}
          <label className="check">
            <input type="checkbox" checked={follows} onChange={({ target }) => setFollows(target.checked)} /> Follow
          </label>
          <button
            type="button"
            disabled={!isRead || isCut}
            onClick={() =>
              download(
                `${run.id}.log`,
                blocks.map(({ text }) => text),
              )
            }
          >
            Download
          </button>
        </div>
      </div>
      {error !== undefined && blocks.length === 0 && <Failure error={error} />}
      {isCut && (
        <p className="calm">
          Only the end fits in a page. <code>sal logs {run.id}</code> prints it all.
        </p>
      )}
      {isRead && blocks.length === 0 && <p className="calm">It has printed nothing.</p>}
      <Windowed rows={rows} ref={frame} className="log" aria-label="Log" aria-busy={!isRead} onScroll={onScroll}>
        {(index) => (
          <LogBlock block={blocks[index] as Block} wanted={wanted} current={index === matchBlock ? nth : -1} />
        )}
      </Windowed>
    </div>
  );
}
