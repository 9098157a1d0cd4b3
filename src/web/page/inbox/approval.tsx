import { ShieldIcon } from '@primer/octicons-react';
import { Link } from 'wouter';
import { printable } from '../../../base/printable.js';
import type { Approval, Operation } from '../../../protocol/approvals.js';
import { useAddress } from '../data/hosts.js';
import { useCall } from '../data/queries.js';
import { type Action, ActionButton } from '../parts/action-dialog.js';
import { Verbatim } from '../parts/messages.js';
import { When } from '../parts/time.js';

function answers({ id, operation }: Approval): Action[] {
  const body = <WholeOperation operation={operation} />;
  return [
    {
      verb: 'Approve',
      title: 'Approve this operation?',
      says: 'The run may do exactly this, and goes on.',
      style: 'primary',
      body,
      act: (send) => send('approvals.approve', { approval_id: id }).then(() => 'Approved.'),
    },
    {
      verb: 'Deny',
      title: 'Deny this operation?',
      says:
        operation.kind === 'publish'
          ? 'Nothing is published, and the run fails.'
          : 'The agent is refused, and goes on without it.',
      style: 'danger',
      body,
      act: (send) => send('approvals.deny', { approval_id: id }).then(() => 'Denied.'),
    },
  ];
}

/** Nothing is cut or styled: a person approves what they see here. */
function WholeOperation({ operation: { kind, title, command, paths, input } }: { operation: Operation }) {
  const parts = {
    Operation: `${kind}: ${title}`,
    Command: command,
    Paths: paths.map(printable).join('\n'),
    Input: JSON.stringify(input ?? undefined, null, 2),
  };
  return (
    <dl className="fields operation">
      {Object.entries(parts).map(
        ([name, text]) =>
          text && (
            <div key={name}>
              <dt>{name}</dt>
              <dd>
                <Verbatim>{text}</Verbatim>
              </dd>
            </div>
          ),
      )}
    </dl>
  );
}

export function ApprovalView({ approval }: { approval: Approval }) {
  const { occurrence_id, expires_at, operation } = approval;
  const address = useAddress();
  const name = useCall('occurrences.inspect', { occurrence_id }).data?.occurrence.name ?? occurrence_id;
  return (
    <div className="approval" data-tone="yellow">
      <div className="toolbar">
        <strong>
          <ShieldIcon /> <Link href={address(`/runs/${occurrence_id}`)}>{printable(name)}</Link> asks for approval
        </strong>
        {expires_at !== null && (
          <span className="muted">
            expires <When at={expires_at} />
          </span>
        )}
        <div className="actions">
          {answers(approval).map((action) => (
            <ActionButton key={action.verb} action={action} />
          ))}
        </div>
      </div>
      <WholeOperation operation={operation} />
    </div>
  );
}
