import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import Database from 'better-sqlite3';
import { statePaths } from '../../dist/base/state-paths.js';
import { waitForOccurrence } from '../../dist/client/index.js';
import { scratch, startHost } from '../bench/support/host.mjs';
import { files, turns } from './shop.mjs';

/* A staged day. Its runs are real, and are then moved into the past, as are the outage and its skipped slots. */

const [minute, hour] = [60_000, 3_600_000];
const now = Date.now();
const outage = { from: now - 15.2 * hour, to: now - 12.4 * hour };

const shell = (command, more) => ({ steps: [{ key: 'run', command }], ...more });
const suite = { key: 'tests', command: [process.execPath, '--test', '--test-reporter=spec'] };
const repair = {
  agent: 'claude',
  steps: [{ key: 'repair', instruction: 'Find why checkout totals are refused, and fix it.' }],
};
const failing = String.raw`printf '\033[32m✔\033[0m 41 pages\n\033[1;31m✖\033[0m /checkout: 502 Bad Gateway\n'; exit 1`;

/** Each has its period, how long ago its latest slot was, about how long it takes, and which runs fail. */
const schedules = [
  { name: 'backup-database', everyMs: 6 * hour, agoMs: 2.5 * hour, tookMs: 34 * minute },
  { name: 'build-site', everyMs: 3 * hour, agoMs: 0.9 * hour, tookMs: 21 * minute },
  { name: 'check-links', everyMs: 2 * hour, agoMs: 1.2 * hour, tookMs: 14 * minute, failing: [0, 4] },
  { name: 'nightly-repair', everyMs: 24 * hour, agoMs: 6 * hour, tookMs: 80 * minute, days: 8 },
  { name: 'sync-inventory', everyMs: hour, agoMs: 0.4 * hour, tookMs: 9 * minute },
];

function write(directory, tree) {
  for (const [path, content] of Object.entries(tree)) {
    mkdirSync(dirname(join(directory, path)), { recursive: true });
    writeFileSync(join(directory, path), content);
  }
  return directory;
}

function agentRoute(script) {
  const directory = write(scratch(), { script: JSON.stringify({ turns: script }), record: '' });
  const agent = join(import.meta.dirname, '../../test/support/scripted-agent.mjs');
  return { command: [process.execPath, agent, join(directory, 'script'), join(directory, 'record')] };
}

export async function stageNight() {
  const cwd = write(join(scratch(), 'shop'), files);
  const agents = Object.fromEntries(Object.entries(turns).map(([name, script]) => [name, agentRoute(script)]));
  const first = await startHost({ settings: { agents, concurrency: 4 } });
  const moves = [];
  const missed = [];
  const ids = {};
  for (const { name, everyMs, agoMs, tookMs, failing: failures = [], days = 1 } of schedules) {
    const flag = join(cwd, '..', name);
    const checked = { ...repair, acceptance: [suite], outputs: ['test/*'] };
    const plan = days > 1 ? checked : shell(`if [ -e ${flag} ]; then rm ${flag}; ${failing}; fi; echo done`);
    const time = new Date(now - agoMs).toISOString().slice(11, 14);
    const schedule =
      days > 1
        ? { kind: 'daily', time: `${time}00`, timezone: 'UTC' }
        : { kind: 'interval', every_ms: everyMs, anchor: now - agoMs + everyMs };
    const { definition } = await first.client.mutate('schedules.add', {
      cwd,
      name,
      plan,
      schedule,
      on_failure: 'close',
    });
    for (let back = Math.floor((days * 24 * hour - agoMs) / everyMs); back >= 0; back--) {
      const start = now - agoMs - back * everyMs;
      if (start > outage.from && start < outage.to) {
        missed.push({ id: definition.id, number: 100 - back, start });
        continue;
      }
      write(dirname(flag), failures.includes(back) ? { [name]: '' } : {});
      const { occurrence } = await first.client.mutate('schedules.run', { definition_id: name });
      await untilResolved(first.client, occurrence.id);
      moves.push({ id: occurrence.id, start, tookMs: tookMs * (1 + 0.3 * Math.sin(back * 2.3)) });
      ids[name] = { schedule: definition.id, run: occurrence.id };
    }
  }
  const { occurrence } = await first.client.mutate('jobs.submit', {
    cwd,
    plan: repair,
    name: 'Fix rounding in cart totals',
  });
  await waitForOccurrence(first.client, occurrence.id);
  moves.push({ id: occurrence.id, start: now - 4.5 * hour, tookMs: 38 * minute });
  await first.stop();
  moveIntoPast(first.state, moves, missed);

  const host = await startHost({ state: first.state });
  const submit = (name, plan) => host.client.mutate('jobs.submit', { cwd, name, plan });
  await submit('Build the release', shell('echo building; sleep 600'));
  const asking = await submit('Upgrade the payment library', {
    agent: 'codex',
    steps: [{ instruction: 'Upgrade stripe.' }],
  });
  await host.client.query('occurrences.wait', { occurrence_id: asking.occurrence.id, wait_ms: 3000 });
  await host.client.mutate('queue.submit_all', { cwd, action: 'outline' });
  await host.sal('queue', 'run', '--all', '--cwd', cwd);
  const { entry } = await host.client.mutate('queue.submit', { cwd, action: 'summarize', node: 'CLAUDE.md' });
  return { ...host, cwd, ids: { ...ids, review: occurrence.id, asking: asking.occurrence.id, entry: entry.id } };
}

/** A failure is closed a moment after it stops. */
async function untilResolved(client, id) {
  while ((await waitForOccurrence(client, id)).occurrence.resolved_at === null) {
    await new Promise((resolve) => setTimeout(resolve, 20));
  }
}

function moveIntoPast(state, moves, missed) {
  const database = new Database(statePaths(state).ledger);
  const moved = (...columns) => columns.map((name) => `${name} = CAST(:start + (${name} - :was) * :scale AS INTEGER)`);
  const updates = [
    `UPDATE occurrences SET created_at = CAST(:start AS INTEGER), ${moved('started_at', 'ended_at', 'resolved_at')} WHERE id = :id`,
    `UPDATE attempts SET ${moved('started_at', 'ended_at')}, runtime_ms = CAST(runtime_ms * :scale AS INTEGER) WHERE occurrence_id = :id`,
    `UPDATE check_receipts SET ${moved('checked_at')} WHERE task_id = :task_id`,
    `UPDATE inbox SET ${moved('raised_at')} WHERE occurrence_id = :id`,
  ];
  const timesOf = database.prepare(
    `SELECT run.started_at AS was, max(attempts.ended_at) AS ended_at, task_id
     FROM occurrences AS run JOIN attempts ON occurrence_id = run.id WHERE run.id = ?`,
  );
  for (const { id, start, tookMs } of moves) {
    const { was, ended_at, task_id } = timesOf.get(id);
    for (const sql of updates) {
      database.prepare(sql).run({ id, task_id, start, was, scale: tookMs / (ended_at - was) });
    }
  }
  for (const slot of missed) {
    database
      .prepare(`INSERT INTO slot_receipts VALUES (:id, :number, :id, 1, 'missed', :start, :start, 1, :start)`)
      .run(slot);
  }
  database.prepare('UPDATE workers SET down_since = :from, started_at = :to').run(outage);
  database.close();
}
