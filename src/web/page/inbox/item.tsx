import { Link } from 'wouter';
import { printable } from '../../../base/printable.js';
import type { InboxItem } from '../../../protocol/inbox.js';
import { useAddress } from '../data/hosts.js';
import { withoutEscapes } from '../log/log-text.js';
import { type Action, ActionButton } from '../parts/action-dialog.js';
import { HostTag } from '../parts/hosts.js';
import { Verbatim, Words } from '../parts/messages.js';
import { StateIcon } from '../parts/state.js';
import { When } from '../parts/time.js';

function acknowledge({ id, revision }: InboxItem): Action {
  return {
    verb: 'Acknowledge',
    says: 'Marks it as seen. It approves nothing, retries nothing and frees no schedule.',
    act: (send) => send('inbox.ack', { item_id: id, revision }).then(() => 'Acknowledged.'),
  };
}

function stateOf({ kind, needs_action }: InboxItem): string {
  if (kind.endsWith('failed')) {
    return 'failed';
  }
  return kind === 'waiting' ? kind : needs_action ? 'blocked' : 'succeeded';
}

export function ItemRow({ item, isWhole }: { item: InboxItem; isWhole?: boolean }) {
  const { occurrence_id, definition_id, detail, output, commands, state } = item;
  const path = occurrence_id ? `/runs/${occurrence_id}` : definition_id && `/schedules/${definition_id}`;
  const awaitsDecision = item.source_key.startsWith('occurrence:');
  const [address, title] = [useAddress(), printable(item.title)];
  return (
    <li>
      <StateIcon of={{ state: stateOf(item) }} />
      <div className="row-text">
        <p>
          <strong>{path ? <Link href={address(path)}>{title}</Link> : title}</strong>
          {!isWhole && <HostTag />}
          {state !== 'open' && <span className="tag">{state}</span>}
        </p>
        {detail && (
          <p className={isWhole ? 'muted' : 'muted clip'}>
            <Words>{detail.replace(/^apr_\w+ /, 'It ')}</Words>
          </p>
        )}
        {isWhole && (output || commands.length > 0) && (
          <details>
            <summary>{output ? 'The end of its output, and commands' : 'Commands'}</summary>
            {output && <Verbatim>{withoutEscapes(output)}</Verbatim>}
            {commands.length > 0 && <Verbatim>{commands.join('\n')}</Verbatim>}
          </details>
        )}
      </div>
      <div className="row-end">
        <When at={item.raised_at} />
        {path && awaitsDecision && !isWhole ? (
          <Link href={address(path)} className="button">
            Review
          </Link>
        ) : (
          state === 'open' && <ActionButton action={acknowledge(item)} />
        )}
      </div>
    </li>
  );
}
