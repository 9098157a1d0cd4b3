import {
  DiffAddedIcon,
  DiffModifiedIcon,
  DiffRemovedIcon,
  FileDiffIcon,
  FileDirectoryFillIcon,
} from '@primer/octicons-react';
import { useVirtualizer } from '@tanstack/react-virtual';
import { type CSSProperties, useEffect, useMemo, useRef, useState } from 'react';
import { describeIgnoredChanges } from '../../../base/ignored-changes.js';
import { printable } from '../../../base/printable.js';
import { formatCount } from '../../../base/quantities.js';
import type { Occurrence } from '../../../protocol/records.js';
import { useAddressField } from '../data/address-fields.js';
import { useCostlyCall } from '../data/queries.js';
import { Choice, Filter } from '../parts/layout.js';
import { Empty, Loaded, Notice } from '../parts/messages.js';
import { Windowed } from '../parts/windowed.js';
import { changesIn, type FileChange, type TreeRow, treeOf } from './changes.js';
import { StretchView } from './stretch.js';

const looks = {
  added: [DiffAddedIcon, 'green'],
  modified: [DiffModifiedIcon, 'yellow'],
  deleted: [DiffRemovedIcon, 'red'],
} as const;

export default function DiffView({ run: { id, result, state } }: { run: Occurrence }) {
  const query = useCostlyCall('diff', { occurrence_id: id }, [state, result?.artifact]);
  const ignored = describeIgnoredChanges(result);
  return (
    <>
      {ignored && <Notice tone="dim" title={ignored} />}
      {state === 'running' && (
        <Notice tone="dim" title="It is still running, so this may not be all that it changes." />
      )}
      <div className="card">
        <Loaded query={query}>
          {(patch) => (patch ? <Patch patch={patch} /> : <Empty icon={FileDiffIcon} title="It changed nothing" />)}
        </Loaded>
      </div>
    </>
  );
}

function Patch({ patch }: { patch: string }) {
  const all = useMemo(() => changesIn(patch), [patch]);
  const [filter, setFilter] = useState('');
  const [chosen, choose] = useAddressField('file');
  const [layout, setLayout] = useState(innerWidth < 900 ? 'unified' : 'split');
  const files = useMemo(
    () => all.filter(({ path }) => path.toLowerCase().includes(filter.toLowerCase())),
    [all, filter],
  );
  const items = useMemo(
    () => files.flatMap((file) => [undefined, ...file.stretches].map((stretch) => ({ file, stretch }))),
    [files],
  );
  const frame = useRef<HTMLElement>(null);
  const rows = useVirtualizer({
    count: items.length,
    getScrollElement: () => frame.current,
    estimateSize: (index) => (items[index]?.stretch?.rows.length ?? 2) * 20,
    overscan: 2,
  });
  const show = (path: string) => {
    const index = items.findIndex(({ file }) => file.path === path);
    return index !== -1 && rows.scrollToIndex(index, { align: 'start' });
  };
  // Goes to the file that a bookmark names.
  useEffect(() => void show(chosen), []);
  // A file's heading stays in sight for as long as its lines are.
  const top = items[rows.range?.startIndex ?? 0];
  const total = (side: 'added' | 'removed') => all.reduce((sum, file) => sum + file[side], 0);
  const layouts = [['split', 'Side by side'] as const, ['unified', 'One column'] as const];
  return (
    <>
      <div className="toolbar">
        <Filter label="Filter files" onChange={setFilter} />
        <span className="muted">{formatCount(all.length, 'file')}</span>
        <Tally added={total('added')} removed={total('removed')} />
        <div className="actions">
          <Choice label="Layout" value={layout} options={layouts} onChange={setLayout} />
        </div>
      </div>
      <div className="diff">
        <FileTree
          files={files}
          chosen={chosen}
          onChoose={(path) => {
            choose(path);
            show(path);
          }}
        />
        <Windowed rows={rows} ref={frame} className="patch" aria-label="Changes">
          {(index) => {
            const { file, stretch } = items[index] as (typeof items)[number];
            const isSplit = layout === 'split' && file.change === 'modified';
            return stretch ? (
              <StretchView path={file.path} stretch={stretch} isSplit={isSplit} />
            ) : (
              <FileHeading file={file} />
            );
          }}
        </Windowed>
        {top?.stretch && <FileHeading file={top.file} />}
      </div>
    </>
  );
}

function Tally({ added, removed }: Pick<FileChange, 'added' | 'removed'>) {
  return (
    <span className="tally">
      <span data-tone="green">+{added}</span> <span data-tone="red">−{removed}</span>
    </span>
  );
}

function ChangeIcon({ change }: FileChange) {
  const [Mark, tone] = looks[change];
  return (
    <span className="state-icon" data-tone={tone}>
      <Mark aria-label={change} />
    </span>
  );
}

function FileHeading({ file }: { file: FileChange }) {
  return (
    <div className="file-heading">
      <ChangeIcon {...file} />
      <h2>{printable(file.path)}</h2>
      {file.note && <span className="tag">{file.note}</span>}
      {file.stretches.length > 0 && <Tally {...file} />}
    </div>
  );
}

function FileTree({ files, chosen, onChoose }: { files: FileChange[]; chosen: string; onChoose(path: string): void }) {
  const tree = useMemo(() => treeOf(files.map(({ path }) => path)), [files]);
  const frame = useRef<HTMLElement>(null);
  const rows = useVirtualizer({
    count: tree.length,
    getScrollElement: () => frame.current,
    estimateSize: () => 28,
    overscan: 8,
  });
  return (
    <Windowed
      rows={rows}
      ref={frame}
      className="tree"
      style={{ '--rows': tree.length } as CSSProperties}
      aria-label="Files"
    >
      {(index) => {
        const { name, depth, file: place = -1 } = tree[index] as TreeRow;
        const [file, style] = [files[place], { paddingLeft: 12 + depth * 14 }];
        const label = <span className="clip">{printable(name)}</span>;
        return file ? (
          <button
            type="button"
            style={style}
            title={printable(file.path)}
            aria-current={file.path === chosen}
            onClick={() => onChoose(file.path)}
          >
            <ChangeIcon {...file} /> {label}
          </button>
        ) : (
          <p style={style}>
            <FileDirectoryFillIcon /> {label}
          </p>
        );
      }}
    </Windowed>
  );
}
