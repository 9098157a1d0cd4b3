import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { ApplicationFailure, Context } from '@temporalio/activity';
import { sha256 } from '../base/digest.js';
import { SalError } from '../base/errors.js';
import { limits } from '../base/limits.js';
import { printable } from '../base/printable.js';
import { realPath } from '../base/state-paths.js';
import { validate } from '../base/validation.js';
import * as z from '../base/zod.js';
import type { SalClient } from '../client/client.js';
import { text } from '../protocol/method.js';
import { plan } from '../protocol/plan.js';
import { isWithin } from '../workspace/file-names.js';
import { type Call, failureTypes, type Placement } from './contract.js';
import { keyPrefix, type Slots } from './slots.js';
import { isRepeated, wasReset } from './workflow-runs.js';

/** What the activities know of the host that they run on. */
export interface Host {
  id: string;
  state: string;
  /** Its own queue. */
  taskQueue: string;
  /** The real path of the directory under which it runs plans. */
  top: string;
  client: SalClient;
  slots: Slots;
}

const salRunInput = z.strictObject({ cwd: text.min(1).max(4096), plan });

export async function choose(host: Host, input: unknown, call: Call): Promise<Placement> {
  const { namespace, workflowExecution } = Context.current().info;
  const isRepeat = wasReset(call) || (await isRepeated(call.parent));
  let cwd: string;
  try {
    if (isRepeat) {
      const who = wasReset(call) ? 'A reset workflow' : 'The child of a retried or reset workflow';
      const message = `${who} may not choose a host: the plan may have run on another before.`;
      throw new SalError('not_allowed', message, 'To run it again, start a new workflow.');
    }
    cwd = allowedDirectory(host, validate(salRunInput, input, 'input of salRun').cwd);
    if (!statSync(cwd, { throwIfNoEntry: false })?.isDirectory()) {
      throw new SalError('invalid_input', `${cwd} is not a directory on ${host.id}.`);
    }
  } catch (error) {
    throw finalFailure(failureTypes.refused, error);
  }
  const identity = [namespace, workflowExecution?.workflowId, call.firstRunId, call.originalRunId, call.number];
  const key = keyPrefix + sha256(JSON.stringify(identity)).slice(0, 32);
  const { epoch } = await host.client.hello();
  if (!(await host.slots.promise(key))) {
    // The host's own work has taken the slot since the worker began to poll. Temporal offers the choice again.
    throw ApplicationFailure.create({
      message: `${host.id} has no free slot.`,
      type: 'SalHostFull',
      category: 'BENIGN',
    });
  }
  const name =
    printable(workflowExecution?.workflowId ?? '')
      .trim()
      .slice(0, limits.keyLength) || key;
  return { host: host.id, taskQueue: host.taskQueue, key, name, cwd, epoch, originalRunId: call.originalRunId };
}

/** The real path of a directory, which must lie under the worker's. */
export function allowedDirectory({ id, top }: Host, cwd: string): string {
  const real = realPath(resolve(top, cwd));
  if (!isWithin(top, real)) {
    throw new SalError('not_allowed', `${cwd} is outside ${top}, the --cwd of the worker on ${id}.`);
  }
  return real;
}

export function finalFailure(type: string, error: unknown): Error {
  const failure = SalError.from(error);
  return ApplicationFailure.nonRetryable(
    [failure.message, failure.hint].filter(Boolean).join(' '),
    type,
    failure.toJSON(),
  );
}
