import { PlayIcon } from '@primer/octicons-react';
import { useMemo } from 'react';
import { occurrenceStates } from '../../../base/occurrence-states.js';
import { parseDuration } from '../../../base/quantities.js';
import type { RunFilter } from '../../../protocol/run-listing.js';
import { useAddressField } from '../data/address-fields.js';
import { HostCards } from '../parts/hosts.js';
import { Choice, Screen } from '../parts/layout.js';
import { Empty } from '../parts/messages.js';
import { Paged } from '../parts/paged.js';
import { stateText } from '../parts/state.js';
import { RunTable } from './row.js';

const states: [string, string][] = [
  ['', 'Any state'],
  ['unresolved', 'unresolved'],
  ...occurrenceStates.map((state): [string, string] => [state, stateText({ state })]),
];

const periods: [string, string][] = [
  ['', 'Any time'],
  ['1h', 'The last hour'],
  ['1d', 'The last day'],
  ['7d', 'The last week'],
  ['30d', 'The last 30 days'],
];

export function RunsScreen() {
  const [search, setSearch] = useAddressField('search');
  const [state, setState] = useAddressField('state');
  const [period, setPeriod] = useAddressField('since');
  const isPeriod = period !== '' && periods.some(([value]) => value === period);
  const since = useMemo(() => (isPeriod ? Date.now() - parseDuration(period) : undefined), [isPeriod, period]);
  const known = occurrenceStates.find((each) => each === state);
  const filter: RunFilter = {
    search: search.trim() || undefined,
    states: known && [known],
    unresolved: state === 'unresolved',
    since,
  };
  const empty = Object.values(filter).some(Boolean) ? (
    <Empty icon={PlayIcon} title="No run matches">
      Try fewer words, another state or a longer time.
    </Empty>
  ) : (
    <Empty icon={PlayIcon} title="Nothing has run yet">
      Try `sal run -- make test` in a project.
    </Empty>
  );
  return (
    <Screen title="Runs">
      <search className="filters">
        <input
          type="search"
          aria-label="Search runs"
          placeholder="Search by name, id, directory or message"
          maxLength={200}
          value={search}
          onChange={({ target }) => setSearch(target.value)}
        />
        <Choice label="State" value={state} options={states} onChange={setState} />
        <Choice label="Time" value={period} options={periods} onChange={setPeriod} />
      </search>
      <HostCards>
        <Paged method="occurrences.list" params={filter} empty={empty}>
          {(runs) => <RunTable runs={runs} />}
        </Paged>
      </HostCards>
    </Screen>
  );
}
