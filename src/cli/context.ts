import type { Command } from 'commander';
import { SalError } from '../base/errors.js';
import { printable, printableJson, printableLines } from '../base/printable.js';
import { formatBytes } from '../base/quantities.js';
import { type StatePaths, statePaths } from '../base/state-paths.js';
import { requireAccess } from '../client/access.js';
import { SalClient } from '../client/client.js';
import { type Cell, paint, table } from '../display/format.js';
import type { Page } from '../protocol/method.js';
import type { MutationName, Params, QueryName, Result } from '../protocol/methods.js';
import type { Progress } from '../protocol/records.js';
import { capturingMethods, withdrawOnInterrupt } from './interruptible.js';
import { resolveRun, withRunNamed } from './run-argument.js';

interface CommonOptions {
  state?: string;
  cwd?: string;
  json?: boolean;
  requestId?: string;
  takeover?: boolean;
}

/** What a command has to work with: the daemon, and the two output streams. */
export class Context {
  readonly paths: StatePaths;
  readonly client: SalClient;
  readonly json: boolean;
  /** Set when Ctrl-C came too late to withdraw a request. */
  wasInterrupted = false;
  readonly #options: CommonOptions;
  readonly #timers: NodeJS.Timeout[] = [];
  #isShowingProgress = false;
  #phase: string | undefined;

  constructor(command: Command) {
    this.#options = command.optsWithGlobals();
    requireDirectoriesNamed(this.#options);
    this.paths = statePaths(this.#options.state);
    this.client = new SalClient({ state: this.paths.state });
    this.json = this.#options.json ?? false;
  }

  /** The paths, for a command that reads or writes the state directory itself. Another user's is refused. */
  get ownPaths(): StatePaths {
    requireAccess(this.paths.state);
    return this.paths;
  }

  query<Name extends QueryName>(name: Name, params: Params<Name>): Promise<Result<Name>> {
    return this.client.query(name, params, { onProgress: this.showProgress });
  }

  /** Adds `--request-id` and `--takeover`. Ctrl-C withdraws a request that is still capturing. */
  async mutate<Name extends MutationName>(name: Name, params: Params<Name>): Promise<Result<Name>> {
    const { requestId, takeover } = this.#options;
    const request_id = params.request_id ?? requestId ?? process.getBuiltinModule('node:crypto').randomUUID();
    const send = (signal?: AbortSignal) =>
      this.client.mutate(name, { takeover, ...params, request_id }, { onProgress: this.showProgress, signal });
    if (!capturingMethods.has(name)) {
      return send();
    }
    const { reply, wasInterrupted } = await withdrawOnInterrupt(request_id, send);
    if (wasInterrupted) {
      this.wasInterrupted = true;
      this.note('It was accepted before Ctrl-C could stop it.');
    }
    return reply;
  }

  /** The command's answer: `document` for `--json`, and otherwise text that `render` has escaped. */
  print<Document>(document: Document, render: (document: Document) => string): void {
    this.clearProgress();
    const text = this.json ? printableJson(document) : render(document);
    if (text !== '') {
      process.stdout.write(`${text}\n`);
    }
  }

  printPage<Item>(page: Page<Item>, empty: string, headings: string[], row: (item: Item) => Cell[]): void {
    const more = page.next_offset === null ? '' : `\n\nFor more, add --offset ${page.next_offset}.`;
    this.print(page, ({ items }) => (items.length === 0 ? empty : table(headings, items.map(row)) + more));
  }

  /** Does something later, unless the command has ended by then. */
  after(delayMs: number, act: () => void): void {
    this.#timers.push(setTimeout(act, delayMs));
  }

  end(): void {
    this.#timers.forEach(clearTimeout);
    this.clearProgress();
    this.client.end();
  }

  /** Words for a person, on standard error. */
  note(text: string): void {
    this.clearProgress();
    process.stderr.write(`${printableLines(text)}\n`);
  }

  warn(warnings: string[]): void {
    this.clearProgress();
    for (const warning of warnings) {
      process.stderr.write(`${paint('Warning:', 'yellow', process.stderr)} ${printable(warning)}\n`);
    }
  }

  /** One line that is redrawn on a terminal, and elsewhere one line for each phase. */
  readonly showProgress = ({ phase, done, total }: Progress): void => {
    const amount = total === null ? done || '' : `${formatBytes(done)} of ${formatBytes(total)}`;
    if (process.stderr.isTTY) {
      process.stderr.write(`\r\x1b[K${printable(phase)}… ${amount}`);
      this.#isShowingProgress = true;
    } else if (phase !== this.#phase && !this.json) {
      this.note(`${phase}…`);
    }
    this.#phase = phase;
  };

  clearProgress(): void {
    if (this.#isShowingProgress) {
      process.stderr.write('\r\x1b[K');
      this.#isShowingProgress = false;
    }
  }
}

/** An unset shell variable must not send a command to the default state, or to the current directory. */
function requireDirectoriesNamed(options: CommonOptions): void {
  const empty = (['state', 'cwd'] as const).find((name) => options[name] === '');
  if (empty) {
    throw new SalError('invalid_input', `--${empty} is empty.`, 'Name a directory, or leave the option out.');
  }
}

/**
 * Adapts a handler to commander. It gets the context, then the command's arguments, then its options. A first argument
 * that is named `run` reaches it as an id, however it was typed.
 * `prepare` comes before the daemon is asked for that.
 */
export function action<Args extends unknown[]>(
  handler: (cli: Context, ...args: Args) => void | Promise<void>,
  prepare?: (cli: Context) => Promise<unknown>,
) {
  return async (...args: unknown[]): Promise<void> => {
    const command = args.pop() as Command;
    const cli = new Context(command);
    const [typed] = args;
    try {
      await prepare?.(cli);
      if (command.registeredArguments[0]?.name() === 'run' && typeof typed === 'string') {
        args[0] = await resolveRun(cli, typed, command.name());
      }
      await handler(cli, ...(args as Args));
    } catch (error) {
      throw withRunNamed(error, typed, args[0]);
    } finally {
      cli.end();
    }
  };
}

/** Loads a handler when its command runs, so that no other command pays for YAML, zod and JSON Schema. */
export function lazily<Module, Name extends keyof Module>(load: () => Promise<Module>, name: Name) {
  return action(async (...args) => ((await load())[name] as (...given: unknown[]) => Promise<void>)(...args));
}
