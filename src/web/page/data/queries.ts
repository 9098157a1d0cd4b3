import { QueryClient, queryOptions, useQuery } from '@tanstack/react-query';
import { coalesce } from '../../../base/coalesce.js';
import type { Calls, HostStatus } from '../../wire.js';
import { connection } from './connection.js';
import { useHost } from './hosts.js';

/** The least time between two readings of a busy host. */
const restMs = 400;

export const queryClient = new QueryClient({
  // Loopback needs no network, and a host that comes back says so itself.
  defaultOptions: { queries: { networkMode: 'always', retry: false, gcTime: 30_000 } },
});

export function callOptions<Name extends keyof Calls>(host: HostStatus, method: Name, params: Calls[Name]['params']) {
  return queryOptions({
    queryKey: [host.id, 'live', method, params] as unknown[],
    queryFn: () => connection.call(host.id, method, params),
    enabled: host.state === 'up',
  });
}

/** Reads from the present host, and again at each of its changes. */
export function useCall<Name extends keyof Calls>(method: Name, params: Calls[Name]['params']) {
  return useQuery(callOptions(useHost(), method, params));
}

/** For what is costly to read: it is read again only when `version` changes. */
export function useCostlyCall<Name extends keyof Calls>(method: Name, params: Calls[Name]['params'], version: unknown) {
  const host = useHost();
  const queryKey = [host.id, 'costly', method, params, version];
  return useQuery({ ...callOptions(host, method, params), queryKey, staleTime: Infinity, gcTime: 0 });
}

const refreshers = new Map<string, () => Promise<void>>();

connection.onChange = (host) => {
  const refresh = refreshers.get(host) ?? coalesce(() => readAgain(host));
  refreshers.set(host, refresh);
  void refresh();
};

/** A hidden tab reads nothing until it is looked at. */
async function readAgain(host: string): Promise<void> {
  const filter = { queryKey: [host, 'live'], refetchType: document.hidden ? 'none' : 'active' } as const;
  // A first reading can't be restarted, and may be from before the change.
  await queryClient.refetchQueries({ ...filter, fetchStatus: 'fetching' }, { cancelRefetch: false });
  await queryClient.invalidateQueries(filter);
  await new Promise((resolve) => setTimeout(resolve, restMs));
}
