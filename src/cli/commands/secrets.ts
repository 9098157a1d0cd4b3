import type { Command } from 'commander';
import { formatTime } from '../../display/format.js';
import { pageOf } from '../../display/page-of.js';
import { action } from '../context.js';
import { mutating, paged, usageError } from '../options.js';

const secretsFile = () => import('../../storage/secrets-file.js');

export function addSecrets(program: Command): void {
  const secrets = program.command('secrets').description('Values for plans, routes and connectors. Needs no daemon');

  mutating(secrets, 'set <name>')
    .description('Set a secret to what standard input holds')
    .action(
      action(async (cli, name: string) => {
        await requireSecretName(name);
        const { setSecret, secretLimits } = await secretsFile();
        const value = process.stdin.isTTY ? await askUnseen(name) : await readPiped(secretLimits.bytes);
        const secret = { name, updated_at: Date.now() };
        setSecret(cli.ownPaths.state, name, value, secret.updated_at);
        cli.print(
          { secret },
          () =>
            `Set ${name}. A plan gets it with \`secrets: [${name}]\`, and an agent with \`sal agents add NAME --secret ${name}\`.`,
        );
      }),
    );

  paged(secrets, 'list')
    .description('List the names of the secrets')
    .action(
      action(async (cli, { offset }: { offset?: number }) => {
        const stored = (await secretsFile()).readSecrets(cli.ownPaths.state);
        const items = Array.from(stored, ([name, { updated_at }]) => ({ name, updated_at }));
        const newestFirst = items.sort((left, right) => right.updated_at - left.updated_at);
        const empty = 'No secrets. Add one with `sal secrets set NAME`.';
        cli.printPage(pageOf(newestFirst, offset), empty, ['NAME', 'SET'], ({ name, updated_at }) => [
          name,
          formatTime(updated_at),
        ]);
      }),
    );

  mutating(secrets, 'remove <name>')
    .description('Remove a secret')
    .action(
      action(async (cli, name: string) => {
        (await secretsFile()).removeSecret(cli.ownPaths.state, name);
        cli.print({ removed: { name } }, () => `Removed ${name}.`);
      }),
    );
}

/** The name is not repeated in the error, in case it was typed as NAME=VALUE. */
async function requireSecretName(name: string): Promise<void> {
  const parsed = (await import('../../protocol/secrets.js')).secretName.safeParse(name);
  if (!parsed.success) {
    const hint = 'Give only the name, and the value on standard input.';
    throw usageError(`Invalid name of a secret: ${parsed.error.issues[0]?.message}.`, hint);
  }
}

/** `echo` and editors end a value with a line break that is no part of it. */
async function readPiped(maxBytes: number): Promise<string> {
  const { readText } = await import('../../base/documents.js');
  return readText('-', 2 * maxBytes).replace(/(\r?\n)+$/, '');
}

async function askUnseen(name: string): Promise<string> {
  const { createInterface } = await import('node:readline');
  const terminal = createInterface({ input: process.stdin, terminal: true });
  process.stderr.write(`Value of ${name} (not shown): `);
  const value = await new Promise<string>((resolve) => terminal.once('line', resolve).once('close', () => resolve('')));
  terminal.close();
  process.stderr.write('\n');
  return value;
}
