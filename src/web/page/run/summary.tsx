import { lazy, Suspense } from 'react';
import { Link } from 'wouter';
import { printable } from '../../../base/printable.js';
import { formatDuration } from '../../../base/quantities.js';
import { commandText } from '../../../base/shell-words.js';
import { stepText } from '../../../base/step-text.js';
import { formatTime } from '../../../display/format.js';
import { keptRoot } from '../../../display/runs.js';
import { resourceFields, spellCost, usageFields } from '../../../display/usage.js';
import type { AgentUsage, Attempt, RunRecords, Task } from '../../../protocol/records.js';
import { useAddress } from '../data/hosts.js';
import { useCall } from '../data/queries.js';
import { withoutEscapes } from '../log/log-text.js';
import { Card, Fields } from '../parts/layout.js';
import { Loading, Verbatim } from '../parts/messages.js';
import { StateIcon, stateText, toneOf } from '../parts/state.js';
import { Took, When } from '../parts/time.js';
import { attemptName } from './attempt-name.js';

const Markdown = lazy(() => import('./markdown.js'));

export function Summary({ records, source }: { records: RunRecords; source?: string }) {
  const { occurrence: run, task, effect, reply_text } = records;
  const { Cost, ...usage } = task ? usageFields(task) : {};
  const address = useAddress();
  const earlier = run.reply_to ?? run.retry_of;
  return (
    <div className="with-aside">
      <div>
        {['failed', 'blocked'].includes(run.state) && <FailedOutput occurrence_id={run.id} />}
        {reply_text && (
          <Card title="Your reply">
            <Verbatim>{reply_text}</Verbatim>
          </Card>
        )}
        {task?.answer && (
          <Card title="The agent's answer">
            <Suspense fallback={<Loading />}>
              <Markdown text={task.answer} />
            </Suspense>
          </Card>
        )}
        {task && <Steps task={task} />}
        {task && task.plan.acceptance.length > 0 && <Checks task={task} />}
        <Card title="Attempts">
          {task?.attempts.length ? <Attempts attempts={task.attempts} /> : <p className="calm">It has not started.</p>}
        </Card>
      </div>
      <Card
        title="Details"
        actions={
          earlier && (
            <Link href={address(`/runs/${earlier}`)}>
              {run.reply_to ? 'The run it replies to' : 'The run it retries'}
            </Link>
          )
        }
      >
        <dl className="figures">
          <div>
            <dt>Started</dt>
            <dd>{run.started_at === null ? 'not yet' : <When at={run.started_at} />}</dd>
          </div>
          <div>
            <dt>Took</dt>
            <dd>
              <Took of={run} />
            </dd>
          </div>
          {task?.usage && (
            <div>
              <dt>Cost</dt>
              <dd>{knownCost(task.usage.cost_usd)}</dd>
            </div>
          )}
        </dl>
        <Fields
          of={{
            Objective: task?.plan.objective !== run.name && task?.plan.objective,
            Directory: source,
            'Next attempt': run.wake_at !== null && formatTime(run.wake_at),
            Publication: effect && [effect.connector, stateText(effect), effect.detail].filter(Boolean).join(' · '),
            Agent: task?.plan.agent,
            ...usage,
            'Budget used': Cost,
            ...(task && resourceFields(task)),
            Locks: run.locks?.join(', '),
            Created: formatTime(run.created_at),
            Resolved: run.resolved_at !== null && formatTime(run.resolved_at),
            Key: run.key,
            Root: keptRoot(run),
          }}
        />
      </Card>
    </div>
  );
}

function FailedOutput({ occurrence_id }: { occurrence_id: string }) {
  const address = useAddress();
  const failure = useCall('occurrences.failure', { occurrence_id }).data?.failure;
  return (
    failure?.output && (
      <Card title="How it ended" actions={<Link href={address(`/runs/${occurrence_id}/log`)}>All its output</Link>}>
        <Verbatim>{withoutEscapes(failure.output)}</Verbatim>
      </Card>
    )
  );
}

/** The reservation of a turn that has no report is charged against limits, but is not what the turn cost. */
function knownCost({ reported, estimated, unknown }: AgentUsage['cost_usd']): string {
  const known = reported + estimated;
  return known === 0 && unknown > 0 ? 'unknown' : `${estimated + unknown > 0 ? '≈ ' : ''}${spellCost(known)}`;
}

function Steps({ task: { plan, steps, attempts } }: { task: Task }) {
  return (
    <Card title="Steps">
      <ul className="rows">
        {plan.steps.map((step, index) => {
          const tries = attempts.filter(({ step_key }) => step_key === step.key);
          const spent = sum(tries.map(({ runtime_ms }) => runtime_ms));
          return (
            <li key={step.key}>
              <StateIcon of={steps[index] ?? { state: 'pending' }} />
              <Work name={step.key} text={stepText(step)} isProse={step.instruction !== undefined} />
              <div className="row-end">
                {tries.length > 1 && `${tries.length} attempts · `}
                {spent > 0 && formatDuration(spent)}
              </div>
            </li>
          );
        })}
      </ul>
    </Card>
  );
}

/** Checks run one after another, so each took from the receipt before it, or else from its attempt's start. */
function Checks({ task: { plan, receipts, attempts } }: { task: Task }) {
  return (
    <Card title="Checks">
      <ul className="rows">
        {plan.acceptance.map(({ key, command }) => {
          const index = receipts.findLastIndex(({ check_key, voided_at }) => check_key === key && voided_at === null);
          const [receipt, before] = [receipts[index], receipts[index - 1]];
          const attempt = attempts.find(({ id }) => id === receipt?.attempt_id);
          const start =
            before?.attempt_id === attempt?.id
              ? before?.checked_at
              : attempt?.kind === 'verify'
                ? attempt.started_at
                : undefined;
          return (
            <li key={key}>
              <StateIcon of={{ state: receipt ? (receipt.passed ? 'succeeded' : 'failed') : 'pending' }} />
              <Work name={key} text={commandText(command)} />
              <div className="row-end">
                {receipt?.passed === false && receipt.exit_code !== null && `exit ${receipt.exit_code} · `}
                {receipt && start !== undefined && `${formatDuration(Math.max(0, receipt.checked_at - start))} · `}
                {receipt ? formatTime(receipt.checked_at).slice(11) : 'not run'}
              </div>
            </li>
          );
        })}
      </ul>
    </Card>
  );
}

function Work({ name, text, isProse }: { name: string; text: string; isProse?: boolean }) {
  return (
    <div className="row-text">
      <strong>{printable(name)}</strong>
      <p className={isProse ? 'work muted' : 'work muted mono'}>{text.trim().split('\n').map(printable).join('\n')}</p>
    </div>
  );
}

/** The bars leave out the waits, which may be a night long. */
function Attempts({ attempts }: { attempts: Attempt[] }) {
  const address = useAddress();
  const lengths = attempts.map(({ runtime_ms }) => Math.max(1, runtime_ms));
  const share = (count: number) => (100 * sum(lengths.slice(0, count))) / sum(lengths);
  return (
    <ul className="rows attempts">
      {attempts.map((attempt, index) => {
        const standing = { ...attempt, state: attempt.state === 'dispatched' ? 'running' : attempt.state };
        return (
          <li key={attempt.id}>
            <StateIcon of={standing} />
            <Link className="clip" href={address(`/runs/${attempt.occurrence_id}/log`, { attempt: attempt.id })}>
              {printable(attemptName(attempt))}
            </Link>
            <div className="track">
              <i
                className="mark"
                data-tone={toneOf(standing)}
                style={{ left: `${share(index)}%`, width: `${share(index + 1) - share(index)}%` }}
              />
            </div>
            <div className="row-end" title={formatTime(attempt.started_at)}>
              {attempt.exit_code ? `exit ${attempt.exit_code} · ` : ''}
              <Took of={attempt} /> · {formatTime(attempt.started_at).slice(11)}
            </div>
          </li>
        );
      })}
    </ul>
  );
}

function sum(values: number[]): number {
  return values.reduce((total, value) => total + value, 0);
}
