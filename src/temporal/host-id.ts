import { existsSync, readFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { SalError } from '../base/errors.js';
import { newId } from '../base/ids.js';
import { writeDurably } from '../storage/durable.js';

/** The id that names this host's own queue. It is made once, and begins with the machine's name for people's sake. */
export function hostId(state: string): string {
  const path = join(state, 'temporal-host-id');
  if (!existsSync(path)) {
    writeDurably(path, `${newId(/^[\w-]*/.exec(hostname())?.[0] || 'host')}\n`);
  }
  const id = readFileSync(path, 'utf8').trim();
  if (!/^[\w.-]{1,100}$/.test(id)) {
    const hint = 'Put the id back, or remove the file to join as a new host.';
    throw new SalError('damaged', `${path} does not hold a host's id.`, hint);
  }
  return id;
}
