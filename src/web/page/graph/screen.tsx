import { AlertIcon, WorkflowIcon } from '@primer/octicons-react';
import { useDeferredValue, useMemo, useState } from 'react';
import { useLocation } from 'wouter';
import type { Issue } from '../../../audit/plugins/api.js';
import { placedMessage } from '../../../base/placed-message.js';
import { printable } from '../../../base/printable.js';
import { formatCount } from '../../../base/quantities.js';
import { severityColours } from '../../../display/format.js';
import type { Gathered } from '../../wire.js';
import { useAddressField } from '../data/address-fields.js';
import { useHost, useStanding } from '../data/hosts.js';
import { useCall, useCostlyCall } from '../data/queries.js';
import { Card, Choice, Fields, Filter, Screen } from '../parts/layout.js';
import { Empty, Loaded } from '../parts/messages.js';
import { When } from '../parts/time.js';
import { Report } from '../queue/report.js';
import { GraphDrawing } from './drawing.js';

type Exported = Gathered['graph']['result'];

/** More can't be laid out quickly, or read. */
const mostDrawn = 200;
const mostIssues = 200;

export default function GraphScreen() {
  const [host, { hosts }, [, navigate]] = [useHost(), useStanding(), useLocation()];
  const [typed, setDirectory] = useAddressField('dir');
  const [scans, setScans] = useState(0);
  const latest = useCall('queue.list', { state: 'completed' }).data?.items[0];
  const cwd = typed || host.project || latest?.project || '';
  const scan = (form: FormData) => {
    setDirectory(String(form.get('dir')).trim());
    setScans(scans + 1);
  };
  return (
    <Screen title="Graph">
      <form className="filters" action={scan}>
        {hosts.length > 1 && (
          <Choice
            label="Host"
            value={host.id}
            options={hosts.map(({ id, name }) => [id, name])}
            onChange={(id) => navigate(id ? `/graph?${new URLSearchParams({ host: id })}` : '/graph')}
          />
        )}
        <input
          key={cwd}
          name="dir"
          aria-label="Project directory"
          placeholder="Project directory"
          defaultValue={cwd}
          required
        />
        <button type="submit">Scan</button>
      </form>
      {cwd ? (
        <Project cwd={cwd} version={scans} />
      ) : (
        <div className="card">
          <Empty icon={WorkflowIcon} title={`Name a project's directory on ${host.name}`} />
        </div>
      )}
    </Screen>
  );
}

function Project({ cwd, version }: { cwd: string; version: number }) {
  const empty = (
    <div className="card">
      <Empty icon={WorkflowIcon} title="It has no skills, agents, commands, hooks or notes">
        The graph maps Markdown files such as `CLAUDE.md` and those under `.claude`. Name another directory above.
      </Empty>
    </div>
  );
  return (
    <Loaded query={useCostlyCall('graph', { cwd }, version)}>
      {(graph) => (graph.nodes.length + graph.issues.length > 0 ? <Explorer graph={graph} /> : empty)}
    </Loaded>
  );
}

function Explorer({ graph }: { graph: Exported }) {
  const [chosen, choose] = useAddressField('node');
  const [typed, setTyped] = useState('');
  const [zoom, setZoom] = useState('100%');
  const wanted = useDeferredValue(typed).toLowerCase();
  const matching = useMemo(
    () => graph.nodes.filter(({ path, name, kind }) => `${path} ${name} ${kind}`.toLowerCase().includes(wanted)),
    [graph, wanted],
  );
  const drawn = useMemo(() => matching.slice(0, mostDrawn), [matching]);
  const issues = graph.issues.filter(({ nodes }) => !chosen || nodes.includes(chosen));
  return (
    <div className="with-aside">
      <div className="card">
        <div className="toolbar">
          <Filter label="Filter nodes" onChange={setTyped} />
          <span className="muted">
            {drawn.length < graph.nodes.length && `${drawn.length} of `}
            {formatCount(graph.nodes.length, 'node')}, {formatCount(graph.links.length, 'link')}
          </span>
          <div className="actions">
            <Choice
              label="Zoom"
              value={zoom}
              options={['100%', '70%', '40%'].map((size) => [size, size])}
              onChange={setZoom}
            />
          </div>
        </div>
        <GraphDrawing graph={graph} nodes={drawn} zoom={zoom} chosen={chosen} onChoose={choose} />
      </div>
      <div>
        <NodeDetails graph={graph} path={chosen} />
        <Card
          title={chosen ? 'Its issues' : 'Issues'}
          note={issues.length > 0 && <span className="tag">{issues.length}</span>}
        >
          {issues.length === 0 && <p className="calm">The rules found nothing.</p>}
          <ul className="rows">
            {issues.slice(0, mostIssues).map((issue) => (
              <IssueRow key={issue.rule_id + placedMessage(issue)} issue={issue} onChoose={choose} />
            ))}
          </ul>
          {issues.length > mostIssues && <p className="calm">Choose a node to see its own.</p>}
        </Card>
      </div>
    </div>
  );
}

function IssueRow({
  issue: { severity, rule_id, message, nodes, line },
  onChoose,
}: {
  issue: Issue;
  onChoose(path: string): void;
}) {
  return (
    <li>
      <span className="state-icon" data-tone={severityColours[severity]}>
        <AlertIcon aria-label={severity} />
      </span>
      <button type="button" className="row-text plain" onClick={() => onChoose(nodes[0] ?? '')}>
        <strong>{printable(rule_id)}</strong>
        <span className="muted">{printable(placedMessage({ message, nodes, line }))}</span>
      </button>
    </li>
  );
}

function NodeDetails({ graph: { nodes, links, reports }, path }: { graph: Exported; path: string }) {
  const node = nodes.find((each) => each.path === path);
  const lines = (texts: string[]) => [...new Set(texts)].join('\n');
  return (
    node && (
      <>
        <Card title={node.name} note={<span className="tag">{node.kind}</span>}>
          <Fields
            of={{
              Path: path,
              Description: node.description,
              Triggers: node.triggers.join(' '),
              Tools: node.tools && (node.tools.join(', ') || 'none'),
              'Links to': lines(
                links
                  .filter(({ source }) => source === path)
                  .map(({ target, resolved }) => (resolved ? target : `${target} (missing)`)),
              ),
              'Linked from': lines(links.filter(({ target }) => target === path).map(({ source }) => source)),
            }}
          />
        </Card>
        {reports
          .filter((report) => report.node === path)
          .map(({ action, stale, finished_at, report }) => (
            <Card
              key={action}
              title={`Report: ${action}`}
              note={stale && <span className="tag">stale</span>}
              actions={<When at={finished_at} />}
            >
              <Report report={report} />
            </Card>
          ))}
      </>
    )
  );
}
