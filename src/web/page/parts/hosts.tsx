import { PlugIcon, ServerIcon } from '@primer/octicons-react';
import type { ReactNode } from 'react';
import type { HostStatus } from '../../wire.js';
import { useAddressField } from '../data/address-fields.js';
import { HostContext, useHost, useStanding } from '../data/hosts.js';
import { Card, Screen } from './layout.js';
import { Empty, Notice } from './messages.js';

function Absence({ host: { state, name, error } }: { host: HostStatus }) {
  if (state === 'connecting') {
    return <Notice tone="dim" icon={PlugIcon} title={`Connecting to ${name}…`} />;
  }
  return (
    error && (
      <Notice tone="red" icon={PlugIcon} title={`${name} is down`}>
        {`${error.message}\n${error.hint ?? ''}`}
      </Notice>
    )
  );
}

/** Its children once for each host that is up. */
export function EachHost({ children, showsAbsence }: { children: ReactNode; showsAbsence?: boolean }) {
  return useStanding().hosts.map((host) => (
    <HostContext key={host.id} value={host}>
      {host.state === 'up' ? children : showsAbsence && <Absence host={host} />}
    </HostContext>
  ));
}

/** A list with a card for each host. */
export function HostCards({ children }: { children: ReactNode }) {
  return (
    <EachHost showsAbsence>
      <HostCard>{children}</HostCard>
    </EachHost>
  );
}

/** Under the host's name, if there are several. */
function HostCard({ children }: { children: ReactNode }) {
  const { name } = useHost();
  return useStanding().hosts.length > 1 ? <Card title={name}>{children}</Card> : <div className="card">{children}</div>;
}

/** Its children for the host that the address names. */
export function AddressedHost({ children }: { children: ReactNode }) {
  const [id] = useAddressField('host');
  const host = useStanding().hosts.find((each) => each.id === id);
  return host ? (
    <HostContext key={id} value={host}>
      <Absence host={host} />
      {children}
    </HostContext>
  ) : (
    <Screen title="Unknown host">
      <Empty icon={ServerIcon} title={`This page was not started with ${id}`}>
        Name it with `sal web --host`.
      </Empty>
    </Screen>
  );
}

export function HostTag() {
  const { name } = useHost();
  return (
    useStanding().hosts.length > 1 && (
      <span className="tag">
        <ServerIcon size={12} /> {name}
      </span>
    )
  );
}
