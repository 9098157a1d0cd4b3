import { existsSync, readFileSync, statSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { sha256 } from '../base/digest.js';
import { SalError } from '../base/errors.js';
import { newId } from '../base/ids.js';
import { writeDurably } from '../storage/durable.js';

const machineIdFile = '/etc/machine-id';

/** The id that names this host's own queue. It is made once, and begins with the machine's name for people's sake. */
export function hostId(state: string): string {
  const path = join(state, 'temporal-host-id');
  const placePath = join(state, 'temporal-host-place');
  const place = placeOf(state);
  if (!existsSync(path) || !existsSync(placePath)) {
    writeDurably(placePath, `${place}\n`);
  }
  if (!existsSync(path)) {
    writeDurably(path, `${newId(/^[\w-]*/.exec(hostname())?.[0] || 'host')}\n`);
  }
  const id = readFileSync(path, 'utf8').trim();
  if (!/^[\w.-]{1,100}$/.test(id)) {
    const hint = 'Put the id back, or remove the file to join as a new host.';
    throw new SalError('damaged', `${path} does not hold a host's id.`, hint);
  }
  if (readFileSync(placePath, 'utf8').trim() !== place) {
    throw new SalError(
      'conflict',
      `${state} is a copy of the state of ${id}. Two hosts with one id could both run a plan.`,
      `To join as a new host, remove ${path}. If the original is gone for good, remove ${placePath} instead.`,
    );
  }
  return id;
}

/** A copy of a directory has another inode, and a machine made from an image has another id. A rename changes neither. */
function placeOf(state: string): string {
  const machine = existsSync(machineIdFile) ? readFileSync(machineIdFile, 'utf8').trim() : '';
  return sha256(`${machine} ${statSync(state, { bigint: true }).ino}`);
}
