import { SalError } from '../../base/errors.js';
import { type Remote, remoteOf } from '../../client/ssh.js';

interface Named {
  host?: string[];
  remoteBin?: string[];
  remoteState?: string[];
}

/** The hosts of a command line. A value such as `build=/opt/sal` is for that host, and outranks one for all. */
export function remotesNamed({ host: hosts = [], remoteBin = [], remoteState = [] }: Named): Remote[] {
  for (const value of [...remoteBin, ...remoteState]) {
    const { host } = split(value);
    if (host === undefined ? hosts.length === 0 : !hosts.includes(host)) {
      const message = `${JSON.stringify(value)} is for a host that no --host names.`;
      throw new SalError('invalid_input', message, `Add --host ${host ?? 'SSH_HOST'}.`);
    }
  }
  return [...new Set(hosts)].map((host) =>
    remoteOf(host, pathFor(host, remoteBin) ?? 'sal', pathFor(host, remoteState)),
  );
}

function split(value: string): { host?: string; path: string } {
  const [, host, path = value] = /^([^/=]+)=(.*)$/.exec(value) ?? [];
  return { host, path };
}

function pathFor(wanted: string, values: string[]): string | undefined {
  const given = values.map(split);
  return (given.findLast(({ host }) => host === wanted) ?? given.findLast(({ host }) => host === undefined))?.path;
}
