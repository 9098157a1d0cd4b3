import { InboxIcon } from '@primer/octicons-react';
import { formatCount } from '../../../base/quantities.js';
import { useAddressField } from '../data/address-fields.js';
import { type Action, ActionButton } from '../parts/action-dialog.js';
import { EachHost, HostCards, HostTag } from '../parts/hosts.js';
import { Card, Choice, Screen } from '../parts/layout.js';
import { Empty } from '../parts/messages.js';
import { Paged } from '../parts/paged.js';
import { ApprovalView } from './approval.js';
import { ItemRow } from './item.js';

const acknowledgeAll: Action = {
  verb: 'Acknowledge all',
  title: 'Acknowledge every open item of this host?',
  says: 'They are marked as seen, with any that are not shown here. That approves nothing, retries nothing and frees no schedule.',
  async act(send) {
    const { acknowledged, passed_over } = await send('inbox.ack_all', {});
    const left = passed_over > 0 ? ` Another client controls ${passed_over} more.` : '';
    return `Acknowledged ${formatCount(acknowledged, 'item')}.${left}`;
  },
};

export function InboxScreen() {
  const [show, setShow] = useAddressField('show');
  const options = [['', 'Open items'] as const, ['all', 'Settled ones too'] as const];
  return (
    <Screen title="Inbox" actions={<Choice label="Show" value={show} options={options} onChange={setShow} />}>
      <EachHost>
        <Paged method="approvals.list" params={{}} empty={null}>
          {(approvals) => (
            <Card title="Approvals" note={<HostTag />}>
              {approvals.map((approval) => (
                <ApprovalView key={approval.id} approval={approval} />
              ))}
            </Card>
          )}
        </Paged>
      </EachHost>
      <HostCards>
        <Paged
          method="inbox.list"
          params={{ all: show === 'all' }}
          empty={
            <Empty icon={InboxIcon} title="The inbox is empty">
              Failures, approvals and results arrive here.
            </Empty>
          }
        >
          {(items) => (
            <>
              <ul className="rows">
                {items.map((item) => (
                  <ItemRow key={item.id} item={item} isWhole />
                ))}
              </ul>
              {items.some(({ state }) => state === 'open') && (
                <div className="toolbar below">
                  <ActionButton action={acknowledgeAll} />
                </div>
              )}
            </>
          )}
        </Paged>
      </HostCards>
    </Screen>
  );
}
