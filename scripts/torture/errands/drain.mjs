import { lost } from '../refusals.mjs';
import { hold } from '../violation.mjs';

/** Has the daemon give the queue's entries to an agent. */
export async function drain({ rig, count }, courier) {
  const { client, drainedProject: cwd } = rig;
  const { entries } = await courier.send('queue.submit_all', { cwd, action: 'summarize', force: true });
  let page;
  return {
    async work(courier) {
      page = await courier.send('queue.drain', { cwd, agent: 'summarizer', concurrency: 2, detach: true });
    },
    async settle() {
      const drain_id = page.drain.id;
      while (page.drain.finished_at === null) {
        page = await client
          .query('queue.follow', { drain_id, after: page.cursor, wait_ms: 5000 })
          .catch(lost(drain_id));
      }
      await client.mutate('queue.cancel_all', { cwd });
    },
    async audit() {
      const turns = rig.entryWitness.read().filter((line) => entries.some(({ id }) => id === line.occurrence));
      for (const { id } of entries) {
        const { entry } = await client.query('queue.show', { entry_id: id }).catch(lost(id));
        const taken = turns.filter((line) => line.occurrence === id).length;
        hold(2, taken <= 1, `an agent was given ${id} ${taken} times`);
        hold(3, taken === 0 || entry.drain_id === page.drain.id, `an agent was given ${id}, which no drain claimed`);
        const isAnswered = taken === 1 && entry.report?.summary === id;
        hold(5, entry.state !== 'completed' || isAnswered, `${id} is completed without its agent's report`);
        count(`drained entries ${entry.reason ?? entry.state}`);
      }
      const { requests } = page.drain.charges;
      hold(3, requests >= turns.length, `${page.drain.id} took ${turns.length} turns, and paid for ${requests}`);
    },
  };
}
