import { PlayIcon } from '@primer/octicons-react';
import { Link, Redirect, useLocation } from 'wouter';
import { formatCount, formatDuration } from '../../../base/quantities.js';
import { formatTime } from '../../../display/format.js';
import { definitionFields } from '../../../display/schedules.js';
import { spellCost } from '../../../display/usage.js';
import type { Definition, DefinitionRecords } from '../../../protocol/schedules.js';
import { isStuck } from '../../../runs/life/states.js';
import { useAddress } from '../data/hosts.js';
import { useCall } from '../data/queries.js';
import { type Action, ActionButton } from '../parts/action-dialog.js';
import { HostTag } from '../parts/hosts.js';
import { Card, Fields, Screen, Table } from '../parts/layout.js';
import { Empty, Loaded, Notice } from '../parts/messages.js';
import { Paged } from '../parts/paged.js';
import { stateText } from '../parts/state.js';
import { When } from '../parts/time.js';
import { RunTable } from '../run/row.js';
import { isHeldUp, ScheduleState } from './list.js';
import { Plot } from './plot.js';

/** A bookmark follows a schedule through its replacements. */
export function ScheduleScreen({ id }: { id: string }) {
  const address = useAddress();
  return (
    <Loaded query={useCall('schedules.inspect', { definition_id: id })}>
      {(records) => {
        const { successor_id } = records.definition;
        return successor_id ? (
          <Redirect replace href={address(`/schedules/${successor_id}`)} />
        ) : (
          <Schedule {...records} />
        );
      }}
    </Loaded>
  );
}

function actionsFor({ id, name, revision, status, held_by }: Definition, open: (id: string) => void): Action[] {
  const seen = { definition_id: id, revision };
  const run: Action = {
    verb: 'Run now',
    title: `Run ${name} now?`,
    says: 'One run starts, just as at a slot, and publishes if the plan has a connector. The timing stays as it is.',
    style: 'primary',
    async act(send) {
      open((await send('schedules.run', seen)).occurrence.id);
      return 'A run has started.';
    },
  };
  const pause: Action = {
    verb: 'Pause',
    title: `Pause ${name}?`,
    says: 'Its slots are skipped until you resume it. A run that is under way goes on.',
    act: (send) => send('schedules.pause', seen).then(() => 'Paused.'),
  };
  const resume: Action = {
    verb: 'Resume',
    title: `Resume ${name}?`,
    says: 'It runs again from its next slot. The slots of the pause are not caught up on.',
    style: 'primary',
    act: (send) => send('schedules.resume', seen).then(() => 'Resumed.'),
  };
  return { active: held_by ? [pause] : [run, pause], paused: [resume], cancelled: [] }[status];
}

function Schedule({ definition, next_slots }: DefinitionRecords) {
  const { id, name, held_by, damage } = definition;
  const [address, [, navigate]] = [useAddress(), useLocation()];
  const {
    Schedule,
    Name,
    Status,
    Recent,
    Session,
    Binding,
    'Next slots': _,
    ...details
  } = definitionFields({ definition, next_slots });
  const params = { definition_id: id };
  const figures = useCall('schedules.figures', params).data?.items ?? [];
  return (
    <Screen
      title={name}
      trail={
        <>
          <Link href="/schedules">Schedules</Link> / {id}
        </>
      }
      note={
        <>
          <ScheduleState of={definition} /> <HostTag />
        </>
      }
      actions={actionsFor(definition, (run) => navigate(address(`/runs/${run}`))).map((action) => (
        <ActionButton key={action.verb} action={action} />
      ))}
    >
      {damage && <Notice tone="red" title={damage} />}
      {held_by && isStuck(held_by) && (
        <Notice
          tone="yellow"
          title={`Its latest run is ${stateText(held_by)}`}
          link={<Link href={address(`/runs/${held_by.id}`)}>Open the run</Link>}
        >
          Slots are skipped until you continue, retry or cancel that run.
        </Notice>
      )}
      <div className="columns">
        {figures.length > 0 && <Plot title="Duration" runs={figures} of="runtime_ms" format={formatDuration} />}
        {figures.some(({ cost_usd }) => cost_usd) && (
          <Plot title="Cost" runs={figures} of="cost_usd" format={spellCost} />
        )}
      </div>
      <div className="with-aside">
        <div>
          <Card title="History">
            <Paged
              method="schedules.occurrences"
              params={params}
              empty={<Empty icon={PlayIcon} title="It has not run yet" />}
            >
              {(runs) => <RunTable runs={runs} />}
            </Paged>
          </Card>
        </div>
        <div>
          <Card title="Next slots">
            {next_slots.length === 0 && <p className="calm">No slot is due.</p>}
            <ul className="rows">
              {next_slots.map((slot) => (
                <li key={slot}>
                  <span className="row-text">{formatTime(slot)}</span>
                  <span className="row-end">{isHeldUp(definition) ? 'skipped while held up' : <When at={slot} />}</span>
                </li>
              ))}
            </ul>
          </Card>
          <Card title="Skipped slots">
            <Paged method="schedules.receipts" params={params} empty={<p className="calm">No slot was skipped.</p>}>
              {(receipts) => (
                <Table headings={['Slots', 'Reason']}>
                  {receipts.map(({ first_slot, last_slot, count, reason }) => (
                    <tr key={`${first_slot}${reason}`}>
                      <td className="main">
                        {formatCount(count, 'slot')}
                        <small>{[...new Set([first_slot, last_slot])].map(formatTime).join(' to ')}</small>
                      </td>
                      <td>{stateText({ state: reason })}</td>
                    </tr>
                  ))}
                </Table>
              )}
            </Paged>
          </Card>
          <Card title="Details">
            <Fields of={details} />
          </Card>
        </div>
      </div>
    </Screen>
  );
}
