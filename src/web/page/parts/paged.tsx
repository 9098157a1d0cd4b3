import { keepPreviousData, useInfiniteQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import type { Page } from '../../../protocol/method.js';
import type { Calls } from '../../wire.js';
import { connection } from '../data/connection.js';
import { useHost } from '../data/hosts.js';
import { Loaded } from './messages.js';

type PagedName = { [Name in keyof Calls]: Calls[Name]['result'] extends Page<unknown> ? Name : never }[keyof Calls];

interface PagedProps<Name extends PagedName> {
  method: Name;
  params: Calls[Name]['params'];
  empty: ReactNode;
  children(items: Calls[Name]['result']['items'], first: Calls[Name]['result']): ReactNode;
}

/** A list of the present host that stays live, and grows by a page on request. */
export function Paged<Name extends PagedName>({ method, params, empty, children }: PagedProps<Name>) {
  const host = useHost();
  const query = useInfiniteQuery({
    queryKey: [host.id, 'live', method, params, 'pages'],
    queryFn: ({ pageParam }) => connection.call(host.id, method, { ...params, offset: pageParam }),
    initialPageParam: 0,
    getNextPageParam: (page) => page.next_offset,
    placeholderData: keepPreviousData,
    enabled: host.state === 'up',
  });
  return (
    <Loaded query={query}>
      {({ pages }) => {
        const items = pages.flatMap((page): unknown[] => page.items) as Calls[Name]['result']['items'];
        return (
          <>
            {items.length > 0 && pages[0] ? children(items, pages[0]) : empty}
            {query.hasNextPage && (
              <button type="button" className="more" onClick={() => query.fetchNextPage()}>
                Show more
              </button>
            )}
          </>
        );
      }}
    </Loaded>
  );
}
