import { randomUUID } from 'node:crypto';
import { setTimeout as delay } from 'node:timers/promises';
import { statePaths } from '../../dist/base/state-paths.js';
import { SalClient } from '../../dist/client/index.js';
import { openSocket } from '../../dist/client/socket.js';
import { hold } from './violation.mjs';

/** One client, which does as the docs say: it repeats a request until it has a definite answer. */
export class Courier {
  constructor(rig, round) {
    this.round = round;
    const open = async () => {
      const socket = await openSocket(statePaths(rig.state));
      return socket.prependListener('data', (bytes) => {
        if (round.isLosingReplies && !bytes.includes('"protocol"') && round.random.chance(40)) {
          this.client.close();
          socket.destroy(new Error('The reply is lost.'));
          bytes.fill(10);
        }
      });
    };
    this.client = new SalClient({ open });
  }

  async send(method, input) {
    const params = { request_id: randomUUID(), ...input };
    const errors = new Set();
    for (;;) {
      try {
        const reply = await this.client.mutate(method, params);
        // An unready daemon can answer a repeated key, and can't save that answer.
        this.round.replies.push({ method, params, reply, isSaved: !(reply.duplicate && this.round.isDiskFailed) });
        return reply;
      } catch (error) {
        await this.#outlast(error);
        errors.add(error.code);
        await this.#checkRefusal(method, params, errors);
      }
    }
  }

  async #outlast(error) {
    const { round } = this;
    const isTransient = ['acceptance_unknown', 'unreachable', 'not_ready', 'no_space'].includes(error.code);
    // On a failed disk, any answer but success is fair. The request is repeated on the repaired one.
    if (!isTransient && !round.isDiskFailed) {
      throw error;
    }
    round.count(`requests answered ${isTransient ? error.code : 'otherwise, by a failed disk'}`);
    await (round.isLosingReplies ? delay(1) : round.recovery.then(() => delay(5)));
  }

  /** Exit code 6 promises that nothing was committed, so the job must still be idle. */
  async #checkRefusal(method, params, errors) {
    if (method === 'jobs.run' && errors.has('not_ready') && !errors.has('acceptance_unknown')) {
      const { occurrence } = await this.round.rig.client.query('jobs.inspect', { job_id: params.job_id });
      const wasAccepted = this.round.runs.some((run) => run.id === occurrence?.id);
      hold(7, occurrence === null || wasAccepted, `${params.job_id} was triggered by a request that was refused`);
    }
  }
}
