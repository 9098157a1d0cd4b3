import { CalendarIcon, CheckCircleIcon } from '@primer/octicons-react';
import { useQueries } from '@tanstack/react-query';
import { Link } from 'wouter';
import { readinessCell } from '../../../display/format.js';
import { isStuck } from '../../../runs/life/states.js';
import { HostContext, useHost, useStanding } from '../data/hosts.js';
import { callOptions, useCall } from '../data/queries.js';
import { ItemRow } from '../inbox/item.js';
import { EachHost, HostTag } from '../parts/hosts.js';
import { Card, Screen } from '../parts/layout.js';
import { Empty, Failure, Loading, Notice } from '../parts/messages.js';
import { Paged } from '../parts/paged.js';
import { RunRow } from '../run/row.js';
import { Legend, Timeline } from './timeline.js';

const mostShown = 5;

export function OverviewScreen() {
  return (
    <Screen title="Overview">
      <EachHost showsAbsence>
        <Warnings />
      </EachHost>
      <NeedsYou />
      <EachHost>
        <Card title="Timeline" note={<HostTag />} actions={<Legend />}>
          <Paged
            method="timeline.read"
            params={{}}
            empty={
              <Empty icon={CalendarIcon} title="Nothing ran in the last day, and nothing is scheduled">
                Try `sal run -- make test` in a project, or `sal schedules add`.
              </Empty>
            }
          >
            {(lanes, timeline) => <Timeline {...timeline} items={lanes} />}
          </Paged>
        </Card>
      </EachHost>
      <div className="columns">
        <LatestRuns title="Under way" list="unresolved" empty="Nothing is running." />
        <LatestRuns title="Recently ended" list="recent" empty="No run has ended yet." />
      </div>
    </Screen>
  );
}

function Warnings() {
  const { name, warning } = useHost();
  const overview = useCall('daemon.overview', {}).data;
  return (
    <>
      {overview?.daemon.ready === false && (
        <Notice tone="red" title={`${name} is ${readinessCell(overview.daemon).text}`}>
          It accepts no work. `sal doctor` there says what to do.
        </Notice>
      )}
      {[...(warning ? [warning] : []), ...(overview?.warnings ?? [])].map((text) => (
        <Notice key={text} tone="yellow" title={name}>
          {text}
        </Notice>
      ))}
    </>
  );
}

function useOverviews() {
  const hosts = useStanding().hosts.filter(({ state }) => state === 'up');
  const overviews = useQueries({ queries: hosts.map((host) => callOptions(host, 'daemon.overview', {})) });
  return hosts.map((host, index) => ({ host, overview: overviews[index]?.data }));
}

function NeedsYou() {
  const known = useOverviews();
  const isAll = known.length === useStanding().hosts.length;
  const inboxes = useQueries({ queries: known.map(({ host }) => callOptions(host, 'inbox.list', {})) });
  const items = known
    .flatMap(({ host }, index) => inboxes[index]?.data?.items.map((item) => ({ host, item })) ?? [])
    .filter(({ item }) => item.needs_action)
    .sort((a, b) => b.item.raised_at - a.item.raised_at);
  // Acknowledging an item settles nothing, so its run still needs a person.
  const acknowledged = known.flatMap(({ host, overview }, index) => {
    const open = inboxes[index]?.data?.items.filter(({ needs_action }) => needs_action);
    const isListed = (id: string) =>
      open?.length !== overview?.attention || open?.some((item) => item.occurrence_id === id);
    return overview?.unresolved.filter((run) => isStuck(run) && !isListed(run.id)).map((run) => ({ host, run })) ?? [];
  });
  const count = known.reduce((sum, { overview }) => sum + (overview?.attention ?? 0), 0);
  const error = inboxes.find(({ error, data }) => error && !data)?.error;
  const calm = inboxes.some(({ isPending }) => isPending) ? (
    <Loading />
  ) : (
    <p className="calm" data-tone="green">
      <CheckCircleIcon /> Nothing needs you{!isAll && ' on the hosts that are up'}.
    </p>
  );
  return (
    known.length > 0 && (
      <Card
        title="Needs you"
        note={count > 0 && <span className="count">{count}</span>}
        actions={<Link href="/inbox">{count > mostShown ? `${count - mostShown} more in the inbox` : 'Inbox'}</Link>}
      >
        {error ? <Failure error={error} /> : items.length + acknowledged.length === 0 && calm}
        <ul className="rows">
          {items.slice(0, mostShown).map(({ host, item }) => (
            <HostContext key={host.id + item.id} value={host}>
              <ItemRow item={item} />
            </HostContext>
          ))}
          {acknowledged.slice(0, mostShown).map(({ host, run }) => (
            <HostContext key={host.id + run.id} value={host}>
              <RunRow run={run} />
            </HostContext>
          ))}
        </ul>
      </Card>
    )
  );
}

function LatestRuns({ title, list, empty }: { title: string; list: 'unresolved' | 'recent'; empty: string }) {
  const known = useOverviews();
  const runs = known
    .flatMap(({ host, overview }) => overview?.[list].map((run) => ({ host, run })) ?? [])
    .filter(({ run }) => list === 'recent' || !isStuck(run))
    .sort((a, b) => b.run.created_at - a.run.created_at);
  const all = list === 'recent' ? '/runs' : '/runs?state=unresolved';
  return (
    known.length > 0 && (
      <Card title={title} actions={<Link href={all}>{list === 'recent' ? 'All runs' : 'All unresolved'}</Link>}>
        {runs.length === 0 && <p className="calm">{empty}</p>}
        <ul className="rows">
          {runs.slice(0, mostShown).map(({ host, run }) => (
            <HostContext key={host.id + run.id} value={host}>
              <RunRow run={run} />
            </HostContext>
          ))}
        </ul>
      </Card>
    )
  );
}
