import type { ScheduleFacts } from './facts.js';
import { isOverdue, type Problem } from './problems.js';

export interface Health {
  problems: Problem[];
  schedules: ScheduleFacts[];
  freeBytes: number;
  now: number;
}

type Sample = [labels: string, value: number | boolean | null];

/** Prometheus's text format. A value that isn't known, such as the time of a success that never came, has no sample. */
export function metricsOf({ problems, schedules, freeBytes, now }: Health): string {
  const has = (...kinds: Problem['kind'][]) => problems.some(({ kind }) => kinds.includes(kind));
  const labels = schedules.map(
    ({ name }) => `{schedule="${name.toWellFormed().replace(/[\\"]/g, '\\$&').replaceAll('\n', '\\n')}"}`,
  );
  const ofHost = (value: Sample[1]): Sample[] => [['', value]];
  const ofEach = (value: (facts: ScheduleFacts) => Sample[1]) =>
    schedules.map((facts, index): Sample => [labels[index] ?? '', value(facts)]);
  const seconds = (milliseconds: number | null) => milliseconds && milliseconds / 1000;
  const gauges: [name: string, help: string, samples: Sample[]][] = [
    ['up', 'Whether the daemon answers and is ready.', ofHost(!has('down', 'unready'))],
    ['healthy', 'Whether sal health finds nothing wrong.', ofHost(problems.length === 0)],
    ['state_free_bytes', 'Free space on the disk of the state directory.', ofHost(freeBytes)],
    ['notifications_failing', 'Whether notifications are not getting through.', ofHost(has('notifications'))],
    ['schedule_active', 'Whether the schedule is active, and not paused.', ofEach(({ is_active }) => is_active)],
    [
      'schedule_held',
      'Whether a run needs a person before the next can begin.',
      ofEach(({ held_by }) => held_by !== null),
    ],
    [
      'schedule_overdue',
      'Whether there has been no success within the expected time.',
      ofEach((facts) => isOverdue(facts, now)),
    ],
    [
      'schedule_consecutive_failures',
      'How many of the last runs failed in a row.',
      ofEach((facts) => facts.failures + facts.is_held_by_failure),
    ],
    [
      'schedule_last_success_timestamp_seconds',
      'When a run last succeeded.',
      ofEach((facts) => seconds(facts.last_success_at)),
    ],
    [
      'schedule_last_duration_seconds',
      'How long the last run took.',
      ofEach((facts) => seconds(facts.last_duration_ms)),
    ],
  ];
  const lines = gauges.flatMap(([name, help, samples]) => [
    `# HELP sal_${name} ${help}`,
    `# TYPE sal_${name} gauge`,
    ...samples.filter(([, value]) => value !== null).map(([label, value]) => `sal_${name}${label} ${Number(value)}`),
  ]);
  return `${lines.join('\n')}\n`;
}
