import { createContext, use, useSyncExternalStore } from 'react';
import type { HostStatus } from '../../wire.js';
import { connection } from './connection.js';

/** The host whose records a part of the page shows. */
export const HostContext = createContext<HostStatus | null>(null);

export function useStanding() {
  return useSyncExternalStore(connection.subscribe, () => connection.standing);
}

export function useHost(): HostStatus {
  return use(HostContext) as HostStatus;
}

/** Makes addresses that stay with the present host. */
export function useAddress() {
  const { id } = useHost();
  return (path: string, query: Record<string, string> = {}) => {
    const search = new URLSearchParams({ ...(id && { host: id }), ...query }).toString();
    return search ? `${path}?${search}` : path;
  };
}
