import { Link } from 'wouter';
import { printable } from '../../../base/printable.js';
import { formatCount } from '../../../base/quantities.js';
import type { Occurrence } from '../../../protocol/records.js';
import { useAddress } from '../data/hosts.js';
import { HostTag } from '../parts/hosts.js';
import { Table } from '../parts/layout.js';
import { State, StateIcon, stateText } from '../parts/state.js';
import { Took, When } from '../parts/time.js';

function changesOf({ result }: Occurrence): string {
  return result?.changed ? formatCount(result.changed, 'file') : '';
}

function RunLink({ run }: { run: Occurrence }) {
  return <Link href={useAddress()(`/runs/${run.id}`)}>{printable(run.name)}</Link>;
}

export function RunRow({ run }: { run: Occurrence }) {
  return (
    <li>
      <StateIcon of={run} />
      <p className="row-text clip">
        <strong>
          <RunLink run={run} />
        </strong>
        <HostTag />
        <span className="muted">{[stateText(run), changesOf(run)].filter(Boolean).join(' · ')}</span>
      </p>
      <div className="row-end">
        <When at={run.ended_at ?? run.started_at ?? run.created_at} />
      </div>
    </li>
  );
}

export function RunTable({ runs }: { runs: (Occurrence & { cwd?: string })[] }) {
  return (
    <Table headings={['Run', 'State', 'Started', 'Took', 'Changed']}>
      {runs.map((run) => (
        <tr key={run.id}>
          <td className="main">
            <RunLink run={run} />
            <small className="clip">{printable([run.id, run.cwd].filter(Boolean).join(' · '))}</small>
          </td>
          <td>
            <State of={run} />
          </td>
          <td>
            <When at={run.started_at ?? run.created_at} />
          </td>
          <td>
            <Took of={run} />
          </td>
          <td>{changesOf(run)}</td>
        </tr>
      ))}
    </Table>
  );
}
