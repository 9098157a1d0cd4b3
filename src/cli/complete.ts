import type { Argument, Command, Option } from 'commander';
import { printable } from '../base/printable.js';
import { SalClient } from '../client/client.js';
import { everyPage } from './every-page.js';

type Candidate = [word: string, description: string];

/** The list that holds the ids for an argument or option of this name. */
const listsOfIds = {
  job: 'jobs.list',
  session: 'sessions.list',
  item: 'inbox.list',
  approval: 'approvals.list',
  effect: 'effects.list',
} as const;

/** A Tab key must not hang with its daemon. */
const patienceMs = 1500;

interface Position {
  command: Command;
  operands: number;
  /** The option whose value comes next. */
  option?: Option;
  state?: string;
}

/** Prints what the last word could be. Nothing is printed where a file name is the best guess. */
export async function printCandidates(program: Command, words: string[]): Promise<void> {
  setTimeout(() => process.exit(), patienceMs).unref();
  const typed = words.at(-1) ?? '';
  const before = words.slice(0, -1);
  const candidates = before.includes('--') ? [] : await candidatesAt(locate(program, before), typed);
  for (const [word, description] of candidates.filter(([word]) => word.startsWith(typed))) {
    process.stdout.write(`${word}\t${printable(description)}\n`);
  }
}

function locate(program: Command, words: string[]): Position {
  const position: Position = { command: program, operands: 0 };
  // Bash makes three words of `--name=value`.
  for (const word of words.filter((word) => word !== '=')) {
    const subcommand = position.command.commands.find((command) => command.name() === word);
    if (position.option) {
      position.state = position.option.long === '--state' ? word : position.state;
      position.option = undefined;
    } else if (word.startsWith('-')) {
      position.option = optionsOf(position.command).find(
        ({ long, short, required }) => required && [long, short].includes(word),
      );
    } else if (subcommand) {
      position.command = subcommand;
    } else {
      position.operands++;
    }
  }
  return position;
}

async function candidatesAt({ command, operands, option, state }: Position, typed: string): Promise<Candidate[]> {
  if (!option && typed.startsWith('-')) {
    return optionsOf(command).map(({ long, flags, description }) => [long ?? flags, description]);
  }
  if (!option && command.commands.length > 0) {
    const help = command.createHelp();
    return help
      .visibleCommands(command)
      .map((subcommand) => [subcommand.name(), help.subcommandDescription(subcommand)]);
  }
  const slot = option ?? argumentAt(command, operands);
  // An option is known by its value: `--session <id>` takes an id, but `--schedule <file>` doesn't.
  const kind = option?.flags.endsWith('<file>') ? '' : (slot?.name() ?? '');
  return slot?.argChoices?.map((choice) => [choice, '']) ?? namesOf(kind, state);
}

function argumentAt({ registeredArguments }: Command, index: number): Argument | undefined {
  const last = registeredArguments.at(-1);
  return registeredArguments[index] ?? (last?.variadic ? last : undefined);
}

function optionsOf(command: Command): Option[] {
  const help = Object.assign(command.createHelp(), { showGlobalOptions: true });
  return [...help.visibleOptions(command), ...help.visibleGlobalOptions(command)];
}

async function namesOf(kind: string, state?: string): Promise<Candidate[]> {
  const client = new SalClient({ state });
  try {
    return await (kind === 'run' ? runs(client) : kind === 'schedule' ? schedules(client) : recentIds(client, kind));
  } catch {
    return [];
  } finally {
    client.close();
  }
}

async function runs(client: SalClient): Promise<Candidate[]> {
  const [{ items }, named] = await Promise.all([client.query('occurrences.list', { limit: 100 }), schedules(client)]);
  return [
    ['last', 'the latest run of this directory'],
    ...named.map(([word]): Candidate => [word, "the schedule's latest run"]),
    ...items.map(({ id, state, name }): Candidate => [id, `${state}: ${name}`]),
  ];
}

/** Each by its name, unless a shell would read more into that than a word. */
async function schedules(client: SalClient): Promise<Candidate[]> {
  return (await everyPage((offset) => client.query('schedules.list', { offset })))
    .filter(({ status }) => status !== 'cancelled')
    .map(({ id, name, status }) => (/^\w[\w.+-]*$/.test(name) ? [name, status] : [id, name]));
}

async function recentIds(client: SalClient, kind: string): Promise<Candidate[]> {
  if (!Object.hasOwn(listsOfIds, kind)) {
    return [];
  }
  const page = await client.query(listsOfIds[kind as keyof typeof listsOfIds], {});
  const items: { id: string; name?: string; title?: string; summary?: string; cwd?: string }[] = page.items;
  return items.map(({ id, name, title, summary, cwd }) => [id, name ?? title ?? summary ?? cwd ?? '']);
}
