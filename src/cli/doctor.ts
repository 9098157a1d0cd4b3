import { printable } from '../base/printable.js';
import { paint } from '../display/format.js';
import { statusWhenDown } from '../host/daemon-control.js';
import { examine } from '../upkeep/doctor/examine.js';
import type { Finding } from '../upkeep/doctor/finding.js';
import type { Context } from './context.js';

const severityColours = { ok: 'green', warning: 'yellow', error: 'red' } as const;

export async function doctor(cli: Context): Promise<void> {
  const daemon = await cli.query('daemon.status', {}).then(
    (reply) => reply.daemon,
    (error) => statusWhenDown(cli.paths, error),
  );
  const findings = await examine(cli.ownPaths, daemon);
  const ok = findings.every(({ severity }) => severity !== 'error');
  cli.print({ ok, findings }, () => findings.map(describeFinding).join('\n'));
  process.exitCode = ok ? 0 : 1;
}

function describeFinding({ check, severity, message, remedy }: Finding): string {
  const line = `${paint(severity.padEnd(8), severityColours[severity])} ${check.padEnd(10)} ${printable(message)}`;
  return remedy ? `${line}\n${' '.repeat(20)}${printable(remedy)}` : line;
}
