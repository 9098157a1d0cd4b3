import { FileIcon, PackageIcon } from '@primer/octicons-react';
import { lazy, useState } from 'react';
import { printable } from '../../../base/printable.js';
import { formatBytes } from '../../../base/quantities.js';
import type { Occurrence } from '../../../protocol/records.js';
import type { RunFile } from '../../../protocol/run-files.js';
import { useAddressField } from '../data/address-fields.js';
import { connection } from '../data/connection.js';
import { bytesOf, download } from '../data/download.js';
import { useHost } from '../data/hosts.js';
import { useCostlyCall } from '../data/queries.js';
import { Card, Filter } from '../parts/layout.js';
import { Empty, Failure, Loaded, Notice, Verbatim } from '../parts/messages.js';

const Markdown = lazy(() => import('./markdown.js'));

const mostShownBytes = 512 * 1024;
const mostListed = 200;

export function Outputs({ run }: { run: Occurrence }) {
  const query = useCostlyCall('files', { occurrence_id: run.id }, [
    run.state,
    run.outputs?.artifact,
    run.result?.artifact,
  ]);
  return (
    <Loaded query={query}>
      {({ files, warnings }) => (
        <>
          {warnings.map((warning) => (
            <Notice key={warning} tone="yellow" title={warning} />
          ))}
          {files.length > 0 ? (
            <Files files={files} />
          ) : (
            <div className="card">
              <Empty icon={PackageIcon} title="It kept no files">
                Name them under `outputs` or `deliverables` in the plan, or with `--output`.
              </Empty>
            </div>
          )}
        </>
      )}
    </Loaded>
  );
}

function Files({ files }: { files: RunFile[] }) {
  const host = useHost();
  const [chosen, choose] = useAddressField('file');
  const [filter, setFilter] = useState('');
  const [error, setError] = useState<unknown>();
  const listed = files.filter(({ path }) => path.toLowerCase().includes(filter.toLowerCase()));
  const shown = files.find(({ path }) => path === chosen) ?? (files[0] as RunFile);
  const save = () =>
    connection
      .call(host.id, 'file', shown)
      .then((data) => download(shown.path.split('/').at(-1) ?? '', [bytesOf(data)]), setError);
  return (
    <div className="with-list">
      <div className="card">
        <div className="toolbar">
          <Filter label="Filter files" onChange={setFilter} />
        </div>
        <div className="tree">
          {listed.slice(0, mostListed).map(({ path, size }) => (
            <button
              key={path}
              type="button"
              title={printable(path)}
              aria-current={path === shown.path}
              onClick={() => choose(path)}
            >
              <FileIcon /> <span className="clip">{printable(path)}</span> <small>{formatBytes(size)}</small>
            </button>
          ))}
          {listed.length > mostListed && <p>and {listed.length - mostListed} more: use the filter</p>}
        </div>
      </div>
      <Card
        title={shown.path}
        note={<span className="tag">{shown.kind}</span>}
        actions={
          <button type="button" onClick={save}>
            Download
          </button>
        }
      >
        {error !== undefined && <Failure error={error} />}
        {shown.size > mostShownBytes ? (
          <p className="calm">It is too large to show. Download it.</p>
        ) : (
          <Content file={shown} />
        )}
      </Card>
    </div>
  );
}

function Content({ file }: { file: RunFile }) {
  return (
    <Loaded query={useCostlyCall('file', file, file.sha256)}>
      {(data) => {
        const text = new TextDecoder().decode(bytesOf(data));
        if (text.includes('\0')) {
          return <p className="calm">It is not text. Download it.</p>;
        }
        return file.path.endsWith('.md') ? <Markdown text={text} /> : <Verbatim>{text}</Verbatim>;
      }}
    </Loaded>
  );
}
