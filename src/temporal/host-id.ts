import { existsSync, readFileSync, statSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { sha256 } from '../base/digest.js';
import { SalError } from '../base/errors.js';
import { newId } from '../base/ids.js';
import { writeDurably } from '../storage/durable.js';

const machineIdFile = '/etc/machine-id';
const idFile = (state: string) => join(state, 'temporal-host-id');
const placeFile = (state: string) => join(state, 'temporal-host-place');

/** The id that names this host's own queue. It is made once, and begins with the machine's name for people's sake. */
export function hostId(state: string): string {
  if (!existsSync(idFile(state)) || !existsSync(placeFile(state))) {
    writeDurably(placeFile(state), `${placeOf(state)}\n`);
  }
  if (!existsSync(idFile(state))) {
    writeDurably(idFile(state), `${newId(/^[\w-]*/.exec(hostname())?.[0] || 'host')}\n`);
  }
  refuseCopy(state);
  return readId(state);
}

/** It writes nothing, so it may be asked of a state directory that is not there yet. */
export function refuseCopy(state: string): void {
  const [id, place] = [idFile(state), placeFile(state)];
  if (existsSync(id) && existsSync(place) && readFileSync(place, 'utf8').trim() !== placeOf(state)) {
    throw new SalError(
      'conflict',
      `${state} is a copy of the state of ${readId(state)}. Two hosts with one id could both run a plan.`,
      `To join as a new host, with the original's schedules, remove ${id}. ` +
        `If the original is gone for good, remove ${place} instead.`,
    );
  }
}

function readId(state: string): string {
  const id = readFileSync(idFile(state), 'utf8').trim();
  if (!/^[\w.-]{1,100}$/.test(id)) {
    const hint = 'Put the id back, or remove the file to join as a new host.';
    throw new SalError('damaged', `${idFile(state)} does not hold a host's id.`, hint);
  }
  return id;
}

/** A copy of a directory has another inode, and a machine made from an image has another id. A rename changes neither. */
function placeOf(state: string): string {
  const machine = existsSync(machineIdFile) ? readFileSync(machineIdFile, 'utf8').trim() : '';
  return sha256(`${machine} ${statSync(state, { bigint: true }).ino}`);
}
