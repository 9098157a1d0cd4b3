import { CalendarIcon } from '@primer/octicons-react';
import { Link } from 'wouter';
import { printable } from '../../../base/printable.js';
import { formatTime } from '../../../display/format.js';
import { describeTiming } from '../../../display/schedules.js';
import type { Definition } from '../../../protocol/schedules.js';
import { isStuck } from '../../../runs/life/states.js';
import { useAddress } from '../data/hosts.js';
import { HostCards } from '../parts/hosts.js';
import { Screen, Table } from '../parts/layout.js';
import { Empty } from '../parts/messages.js';
import { Paged } from '../parts/paged.js';
import { State, stateText, toneOf } from '../parts/state.js';
import { When } from '../parts/time.js';

export function SchedulesScreen() {
  const empty = (
    <Empty icon={CalendarIcon} title="There are no schedules">
      Add one with `sal schedules add --name nightly --daily 03:00 --source live -- make test`.
    </Empty>
  );
  return (
    <Screen title="Schedules">
      <HostCards>
        <Paged method="schedules.list" params={{}} empty={empty}>
          {(definitions) => (
            <Table headings={['Schedule', 'Status', 'Last ten runs', 'Next']}>
              {definitions.map((definition) => (
                <Row key={definition.id} definition={definition} />
              ))}
            </Table>
          )}
        </Paged>
      </HostCards>
    </Screen>
  );
}

/** Whether its slots are skipped until a person settles a run. */
export function isHeldUp({ status, held_by }: Definition): boolean {
  return status === 'active' && held_by !== null && isStuck(held_by);
}

export function ScheduleState({ of }: { of: Definition }) {
  const { status, scope_changed } = of;
  return (
    <State
      of={
        isHeldUp(of)
          ? { state: 'blocked', reason: 'held up' }
          : { state: status, reason: scope_changed ? 'scope_changed' : null }
      }
    />
  );
}

function Row({ definition }: { definition: Definition }) {
  const { id, name, schedule, recent, next_slot, damage, held_by } = definition;
  const address = useAddress();
  return (
    <tr>
      <td className="main">
        <Link href={address(`/schedules/${id}`)}>{printable(name)}</Link>
        <small className="clip">{damage ? 'damaged' : printable(describeTiming(schedule))}</small>
      </td>
      <td>
        <ScheduleState of={definition} />
      </td>
      <td>
        <span className="strip">
          {recent.toReversed().map((run) => (
            <Link
              key={run.id}
              href={address(`/runs/${run.id}`)}
              data-tone={toneOf(run)}
              title={`${stateText(run)}, ${formatTime(run.created_at)}`}
              tabIndex={-1}
            />
          ))}
        </span>
      </td>
      <td>
        {isHeldUp(definition) ? (
          <Link href={address(`/runs/${held_by?.id}`)}>once its run is settled</Link>
        ) : (
          next_slot !== null && <When at={next_slot} />
        )}
      </td>
    </tr>
  );
}
