import type { Command } from 'commander';
import { printable } from '../../base/printable.js';
import { SalClient } from '../../client/client.js';
import type { Outbox, OutboxEntry } from '../../client/outbox.js';
import { formatTime } from '../../display/format.js';
import { pageOf } from '../../display/page-of.js';
import { action, type Context } from '../context.js';
import { paged } from '../options.js';

export function addOutbox(program: Command): void {
  const outbox = program.command('outbox').description('Unconfirmed actions from the terminal UI or an editor');

  paged(outbox, 'list')
    .description('List pending and rejected actions, newest first')
    .action(
      action(async (cli, { offset = 0 }: { offset?: number }) => {
        const { entries, warnings } = (await openOutbox(cli)).list();
        const page = pageOf(entries.reverse(), offset);
        cli.warn(warnings);
        cli.printPage(page, 'The outbox is empty.', ['ENTRY', 'STATE', 'SAVED', 'HOST', 'ACTION'], (entry) => [
          entry.id,
          { text: entry.state, colour: entry.state === 'rejected' ? 'red' : 'yellow' },
          formatTime(entry.created_at),
          entry.remote?.host ?? 'local',
          entry.error ? `${entry.label}: ${entry.error.message}` : entry.label,
        ]);
      }),
    );

  outbox
    .command('retry <entry>')
    .description('Send an action again, exactly as it was saved. It takes effect at most once')
    .option('--takeover', 'take the session from the client that controls it')
    .action(
      action(async (cli, id: string, { takeover }: { takeover?: boolean }) => {
        const saved = await openOutbox(cli);
        const entry = saved.get(id);
        cli.print(await deliver(cli, saved, entry, takeover), () => printable(`Delivered: ${entry.label}.`));
      }),
    );

  outbox
    .command('drop <entry>')
    .description('Forget an action. If a daemon accepted it already, that stands')
    .action(
      action(async (cli, id: string) => {
        (await openOutbox(cli)).drop(id);
        cli.print({ entry: { id, state: 'dropped' } }, () => `Dropped ${id}.`);
      }),
    );
}

async function openOutbox(cli: Context): Promise<Outbox> {
  const { Outbox } = await import('../../client/outbox.js');
  return new Outbox(cli.ownPaths.state);
}

async function deliver(cli: Context, outbox: Outbox, entry: OutboxEntry, takeover?: boolean) {
  const { Courier } = await import('../../client/courier.js');
  const { SshLink } = await import('../../client/ssh.js');
  const { remote } = entry;
  const client = remote ? new SalClient({ open: new SshLink(remote).open }) : cli.client;
  try {
    return await new Courier({ client, outbox, remote }).deliver(entry, { takeover, onProgress: cli.showProgress });
  } finally {
    client.close();
  }
}
