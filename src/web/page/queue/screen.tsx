import { StackIcon } from '@primer/octicons-react';
import { Link } from 'wouter';
import { printable } from '../../../base/printable.js';
import type { Entry, EntryState } from '../../../protocol/queue.js';
import { useAddressField } from '../data/address-fields.js';
import { useAddress } from '../data/hosts.js';
import { useCall } from '../data/queries.js';
import { HostCards } from '../parts/hosts.js';
import { Choice, Screen, Table } from '../parts/layout.js';
import { Empty } from '../parts/messages.js';
import { Paged } from '../parts/paged.js';
import { State } from '../parts/state.js';
import { When } from '../parts/time.js';

const states: EntryState[] = ['queued', 'running', 'completed', 'failed'];

export function QueueScreen() {
  const [chosen, choose] = useAddressField('state');
  const state = states.find((each) => each === chosen);
  const options = [['', 'Any state'] as const, ...states.map((each) => [each, each] as const)];
  const empty = (
    <Empty icon={StackIcon} title={state ? `No entry is ${state}` : 'The queue is empty'}>
      Queue an action on a project's files with `sal queue submit`.
    </Empty>
  );
  return (
    <Screen title="Queue" actions={<Choice label="State" value={chosen} options={options} onChange={choose} />}>
      <HostCards>
        <Counts />
        <Paged method="queue.list" params={{ state }} empty={empty}>
          {(entries) => (
            <Table headings={['Node', 'Action', 'State', 'Submitted']}>
              {entries.map((entry) => (
                <Row key={entry.id} entry={entry} />
              ))}
            </Table>
          )}
        </Paged>
      </HostCards>
    </Screen>
  );
}

function Counts() {
  const counts = useCall('queue.status', {}).data?.counts;
  return (
    <dl className="figures">
      {states.map((state) => (
        <div key={state}>
          <dt>{state}</dt>
          <dd>{counts?.[state] ?? '–'}</dd>
        </div>
      ))}
    </dl>
  );
}

function Row({ entry }: { entry: Entry }) {
  return (
    <tr>
      <td className="main">
        <Link href={useAddress()(`/queue/${entry.id}`)}>{printable(entry.node ?? '(batch)')}</Link>
        <small className="clip">{printable(entry.project)}</small>
      </td>
      <td>{printable(entry.action)}</td>
      <td>
        <State of={entry} />
      </td>
      <td>
        <When at={entry.created_at} />
      </td>
    </tr>
  );
}
