import { charge } from '../../drafts/tasks.js';
import { type AgentLimit, type Amounts, agentLimitSpent, agentLimits, remaining } from '../../runs/agent-limits.js';
import { dailyUse, spenderOf } from '../../runs/daily-use.js';
import { Halt } from '../../runs/halt.js';
import { atLimit } from '../../runs/life/outcomes.js';
import { insertTurn, updateTurn } from '../../runs/turns.js';
import type { LiveAttempt } from '../live-attempt.js';
import type { Run } from '../run.js';
import type { Payer } from './turn.js';

/** A run's turns are held against its task's limits, and against the daily cap. */
export function runPayer({ run, id, stepKey }: LiveAttempt): Payer {
  const { core, occurrence, binding } = run;
  const place = { task_id: occurrence.task_id, attempt_id: id, step_key: stepKey ?? '' };
  return {
    spender: spenderOf(core, occurrence, binding.daily_cap !== undefined),
    room: (at) => roomOf(run, at),
    limitHalt: (name, at, uncharged) => limitHalt(run, name, at, uncharged),
    newRecord() {
      let seq: number | undefined;
      return (turn, added) => {
        seq ??= insertTurn(core, { ...turn, ...place }).seq;
        updateTurn(core, { ...turn, ...place, seq });
        for (const name of agentLimits) {
          charge(core, place.task_id, name, added[name]);
        }
      };
    },
  };
}

function roomToday(run: Run, at: number): Amounts {
  const cap = run.binding.daily_cap;
  return remaining(cap ?? {}, cap ? dailyUse(run.core, spenderOf(run.core, run.occurrence, true), at) : {});
}

function roomOf(run: Run, at: number): Amounts {
  const { limits, charges } = run.allowance();
  const [ofTask, today] = [remaining(limits, charges), roomToday(run, at)];
  const least = (name: AgentLimit) => Math.min(ofTask[name], today[name]);
  return { requests: least('requests'), tokens: least('tokens'), cost_usd: least('cost_usd') };
}

function limitHalt(run: Run, name: AgentLimit, at: number, uncharged = 0): Halt {
  const { limits, charges } = run.allowance();
  if (roomToday(run, at)[name] < remaining(limits, charges)[name]) {
    const cap = `${name}=${run.binding.daily_cap?.[name]}`;
    return Halt.for('limit', `The daily cap of ${cap} is used up. The run can be continued tomorrow.`);
  }
  const total = { [name]: (charges[name] ?? 0) + uncharged };
  return new Halt(atLimit(agentLimitSpent(name, limits, total)));
}
