import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Binding } from '../protocol/records.js';
import type { Context } from './context.js';

const proxyOrCertificate =
  /^((https?|ftp|all|no)_proxy|SSL_CERT_(FILE|DIR)|\w+_CA_BUNDLE|NODE_EXTRA_CA_CERTS|GIT_SSL_CA(INFO|PATH)|PIP_CERT|CARGO_HTTP_CAINFO)$/i;

/** The caller's proxy and certificate variables, without which a step may not reach the network. */
export function networkVariables(): string[] {
  return Object.keys(process.env)
    .filter((name) => process.env[name] && proxyOrCertificate.test(name))
    .sort();
}

/** Warns of those that the steps won't get. Returns their names. */
export function warnOfUnpassed(cli: Context, names: string[], { plan, executor }: Binding): string[] {
  const passed = [...Object.keys({ ...plan.env, ...executor.env }), ...(plan.secrets ?? [])];
  const unpassed = names.filter((name) => !passed.includes(name));
  if (unpassed.length > 0) {
    const flags = unpassed.map((name) => `--env ${name}`).join(' ');
    cli.warn([`Steps don't get this shell's ${unpassed.join(', ')}. If they need the network, add \`${flags}\`.`]);
  }
  return unpassed;
}

/** The same for `sal run`, which is typed too often to say it of any variable more than once. */
export async function warnOnceOfUnpassed(cli: Context, job_id?: string | null): Promise<void> {
  const present = networkVariables();
  if (present.length === 0 || !job_id) {
    return;
  }
  const note = join(cli.paths.state, 'told-variables');
  // The run is accepted, so a note that can't be read or kept must cost no more than another warning.
  try {
    const told = readFileSync(note, { encoding: 'utf8', flag: 'a+' }).split('\n');
    const untold = present.filter((name) => !told.includes(name));
    if (untold.length > 0) {
      const unpassed = warnOfUnpassed(cli, untold, (await cli.query('jobs.inspect', { job_id })).binding);
      writeFileSync(note, unpassed.map((name) => `${name}\n`).join(''), { flag: 'a' });
    }
  } catch {}
}
