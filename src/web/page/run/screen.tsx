import { lazy, type ReactNode, Suspense } from 'react';
import { Link, useLocation } from 'wouter';
import { formatTime } from '../../../display/format.js';
import type { RunRecords } from '../../../protocol/records.js';
import { remediesFor } from '../../../runs/life/reasons.js';
import { useAddress } from '../data/hosts.js';
import { useCall } from '../data/queries.js';
import { ApprovalView } from '../inbox/approval.js';
import { LogView } from '../log/view.js';
import { ActionButton } from '../parts/action-dialog.js';
import { HostTag } from '../parts/hosts.js';
import { Screen } from '../parts/layout.js';
import { Loaded, Loading, Notice } from '../parts/messages.js';
import { State, toneOf } from '../parts/state.js';
import { actionsFor } from './actions.js';
import { Outputs } from './outputs.js';
import { Summary } from './summary.js';

const DiffView = lazy(() => import('../diff/view.js'));

export function RunScreen({ id, tab = '' }: { id: string; tab?: string }) {
  const query = useCall('occurrences.inspect', { occurrence_id: id });
  return <Loaded query={query}>{(records) => <Run records={records} tab={tab} />}</Loaded>;
}

function Run({ records, tab }: { records: RunRecords; tab: string }) {
  const { occurrence: run, task } = records;
  const [address, [, navigate]] = [useAddress(), useLocation()];
  const source = useCall('sessions.inspect', { session_id: run.session_id }).data?.session.cwd;
  const approvals = useCall('approvals.list', { occurrence_id: run.id }).data?.items;
  const actions = source === undefined ? [] : actionsFor(records, source, (id) => navigate(address(`/runs/${id}`)));
  const message = run.exception
    ? `Accepted with an exception: ${run.exception.reason}`
    : (run.message ?? run.failure?.message);
  const tabs: [path: string, name: string, count?: number][] = [
    ['', 'Summary'],
    ['log', task?.plan.agent ? 'Transcript' : 'Log'],
    ['diff', 'Diff', run.result?.changed],
    [
      'outputs',
      'Outputs',
      (run.outputs?.files ?? 0) + (run.result?.deliverables.filter(({ sha256 }) => sha256).length ?? 0),
    ],
  ];
  const views: Partial<Record<string, ReactNode>> = {
    log: <LogView records={records} />,
    diff: <DiffView run={run} />,
    outputs: <Outputs run={run} />,
  };
  return (
    <Screen
      title={run.name}
      trail={
        <>
          <Link href="/runs">Runs</Link> /{' '}
          {run.definition_id && (
            <>
              <Link href={address(`/schedules/${run.definition_id}`)}>Schedule</Link> /{' '}
            </>
          )}
          {run.id}
        </>
      }
      note={
        <>
          <State of={run} />{' '}
          {run.applied_at && (
            <span className="tag" title={formatTime(run.applied_at)}>
              Applied
            </span>
          )}{' '}
          <HostTag />
        </>
      }
      actions={actions.map((action) => <ActionButton key={action.verb} action={action} />)}
    >
      {approvals?.map((approval) => (
        <div key={approval.id} className="card">
          <ApprovalView approval={approval} />
        </div>
      ))}
      {message && !approvals?.length && (
        <Notice tone={toneOf(run)} title={message}>
          {run.reason === 'outcome_unknown'
            ? remediesFor(run.reason, run)
                .map((command) => `\`${command}\``)
                .join('\n')
            : run.exception?.missing.join(' ')}
        </Notice>
      )}
      <nav className="tabs" aria-label="Parts of the run">
        {tabs.map(([path, name, count]) => (
          <Link
            key={path}
            href={address(`/runs/${run.id}${path && `/${path}`}`)}
            aria-current={path === tab ? 'page' : undefined}
          >
            {name} {count ? <span className="tag">{count}</span> : null}
          </Link>
        ))}
      </nav>
      <Suspense fallback={<Loading />}>
        {Object.hasOwn(views, tab) ? views[tab] : <Summary records={records} source={source} />}
      </Suspense>
    </Screen>
  );
}
