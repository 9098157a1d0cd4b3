import { useSearchParams } from 'wouter';

/** A choice that is kept in the address's query, so that it can be bookmarked. Empty stands for none. */
export function useAddressField(name: string): [string, (value: string) => void] {
  const [query, setQuery] = useSearchParams();
  const set = (value: string) => {
    const next = new URLSearchParams(location.search);
    value ? next.set(name, value) : next.delete(name);
    setQuery(next, { replace: true });
  };
  return [query.get(name) ?? '', set];
}
