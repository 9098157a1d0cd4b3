import { Link } from 'wouter';
import { entryFields } from '../../../display/entries.js';
import type { EntryDetail } from '../../../protocol/queue.js';
import { useAddress } from '../data/hosts.js';
import { useCall } from '../data/queries.js';
import { type Action, ActionButton } from '../parts/action-dialog.js';
import { Card, Fields, Screen } from '../parts/layout.js';
import { Loaded } from '../parts/messages.js';
import { State } from '../parts/state.js';
import { Report } from './report.js';

export function EntryScreen({ id }: { id: string }) {
  return <Loaded query={useCall('queue.show', { entry_id: id })}>{({ entry }) => <Entry entry={entry} />}</Loaded>;
}

function Entry({ entry }: { entry: EntryDetail }) {
  const { id, action, node, project, report, finished_at } = entry;
  const graph = useAddress()('/graph', { dir: project, ...(node && { node }) });
  const cancel: Action = {
    verb: 'Cancel',
    title: `Cancel ${action}?`,
    says: 'The entry fails as cancelled. If the daemon is running it, its agent or action is ended.',
    style: 'danger',
    act: (send) => send('queue.cancel', { entry_id: id }).then(() => 'Cancelled.'),
  };
  return (
    <Screen
      title={`${action} ${node ?? '(batch)'}`}
      trail={
        <>
          <Link href="/queue">Queue</Link> / {id}
        </>
      }
      note={<State of={entry} />}
      actions={finished_at === null && <ActionButton action={cancel} />}
    >
      <div className="with-aside">
        <Card title="Report">{report ? <Report report={report} /> : <p className="calm">It has no report.</p>}</Card>
        <Card title="Details" actions={<Link href={graph}>In the graph</Link>}>
          <Fields of={{ ...entryFields(entry), Entry: null, State: null }} />
        </Card>
      </div>
    </Screen>
  );
}
