import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Command } from 'commander';
import { SalError } from '../../base/errors.js';
import { printable, printableLines } from '../../base/printable.js';
import { commandText } from '../../base/shell-words.js';
import { routeNamed } from '../../core/settings/route-named.js';
import { nextCommands, sections } from '../../display/format.js';
import { pageOf } from '../../display/page-of.js';
import { presets } from '../../execute/agents/presets.js';
import type { AgentRoute } from '../../protocol/agent-settings.js';
import { action, type Context } from '../context.js';
import { mutating, paged, repeated, splitAtDashes, usageError } from '../options.js';
import { afterEdit } from './config.js';

interface AddOptions {
  preset?: string;
  env?: string[];
  secret?: string[];
  mode?: string;
  model?: string;
}

const keyName = /(^|_)(KEY|TOKEN|SECRET|PASSWORD)$/;
const presetNames = Object.keys(presets).join(', ');

export function addAgents(program: Command): void {
  const agents = program.command('agents').description('Routes to coding agents. Needs no daemon');

  mutating(agents, 'add <name> [command...]')
    .usage('[options] NAME [-- COMMAND…]')
    .description(`Add or replace a route. These names need no command: ${presetNames}`)
    .option('--preset <name>', 'start from the ready settings of this agent')
    .option('--env <name=value>', 'set a variable for the agent (repeatable)', repeated)
    .option('--secret <name>', 'give the agent this secret (repeatable)', repeated)
    .option('--mode <id>', "put each session in this one of the agent's modes")
    .option('--model <name>', 'use this model, unless a plan names another')
    .action(action(add));

  paged(agents, 'list')
    .description('List the routes')
    .action(
      action(async (cli, { offset = 0 }: { offset?: number }) => {
        const all = Object.entries(await routes(cli)).map(([name, route]) => ({ name, ...route }));
        const page = pageOf(all, offset);
        const empty = `There are no routes. Add one with \`sal agents add NAME\`, where NAME is one of ${presetNames}.`;
        cli.printPage(page, empty, ['AGENT', 'COMMAND', 'SECRETS'], ({ name, command, secrets }) => [
          name,
          commandText(command),
          secrets.join(', ') || null,
        ]);
      }),
    );

  agents
    .command('test <name>')
    .description('Start an agent, list its models, and have it answer one short prompt')
    .action(action(test));

  mutating(agents, 'remove <name>')
    .description('Remove a route. Jobs that are bound to it are blocked')
    .action(
      action(async (cli, name: string) => {
        const route = routeNamed(await routes(cli), name);
        const warnings = await save(cli, name, undefined);
        cli.print({ agent: { name, ...route }, warnings }, () => `Removed ${printable(name)}.`);
      }),
    );
}

async function add(cli: Context, name: string, operands: string[], options: AddOptions): Promise<void> {
  const { named, commandLine } = splitAtDashes([name, ...operands]);
  const presetName = options.preset ?? (commandLine.length === 0 ? name : undefined);
  const preset = presetName !== undefined && Object.hasOwn(presets, presetName) ? presets[presetName] : undefined;
  if (named.length !== 1 || (presetName !== undefined && !preset)) {
    throw usageError('Give one name, and a command after `--`.', `There are ready settings for ${presetNames}.`);
  }
  const [program = '', ...args] = commandLine.length > 0 ? commandLine : (preset?.command ?? []);
  // Adding a route may be what mends invalid settings.
  const before: Record<string, AgentRoute> = await routes(cli).catch(() => ({}));
  const blocked = await save(cli, name, {
    // The agent starts in a root, where a path that is relative to here would mean something else.
    command: [program.includes('/') ? resolve(program) : program, ...args.map(anchored)],
    env: { ...preset?.env, ...Object.fromEntries((options.env ?? []).map(splitVariable)) },
    secrets: options.secret,
    mode: options.mode ?? preset?.mode,
    model: options.model,
    countCacheReads: preset && false,
  });
  const keys = (options.env ?? []).map((set) => splitVariable(set)[0]).filter((variable) => keyName.test(variable));
  cli.warn(
    keys.map(
      (key) => `--env is saved in the ledger and in backups. Use \`sal secrets set ${key}\` and --secret ${key}.`,
    ),
  );
  const route = routeNamed(await routes(cli), name.trim());
  const { routeFaults } = await import('../../execute/agents/route-faults.js');
  const earlier = Object.hasOwn(before, name.trim()) ? before[name.trim()] : undefined;
  const lost = earlier ? lostFrom(earlier, route) : [];
  const warnings = [
    ...routeFaults(name, route, process.env.PATH).map(({ message, remedy }) => `${message} ${remedy}`),
    ...(lost.length > 0
      ? [
          `The route no longer has: ${lost.join(', ')}. Give all its options each time, or change one with \`sal config set\`.`,
        ]
      : []),
  ];
  cli.warn(warnings);
  const install = preset ? ` Its command comes from the npm package ${preset.package}.` : '';
  cli.print({ agent: { name, ...route }, replaced: earlier !== undefined, warnings: [...blocked, ...warnings] }, () =>
    sections(
      printable(`${earlier ? 'Replaced' : 'Added'} ${name}.${install}`),
      nextCommands([commandText(['sal', 'agents', 'test', name])]),
    ),
  );
}

/** What a replacement drops, or puts back to its default. A variable's value may be a key, so it is not shown. */
function lostFrom({ command, env, secrets, mode, model, ...tuning }: AgentRoute, route: AgentRoute): string[] {
  const variables = Object.keys(env).filter((variable) => !Object.hasOwn(route.env, variable));
  return [
    ...(commandText(command) === commandText(route.command) ? [] : [`the command \`${commandText(command)}\``]),
    ...secrets.filter((secret) => !route.secrets.includes(secret)).map((secret) => `--secret ${secret}`),
    ...variables.map((variable) => `--env ${variable}`),
    ...(mode && !route.mode ? [`--mode ${mode}`] : []),
    ...(model && !route.model ? [`--model ${model}`] : []),
    ...Object.entries(tuning)
      .filter(([field, value]) => value !== route[field as keyof typeof tuning])
      .map(([field, value]) => `${field} ${value}`),
  ];
}

async function test(cli: Context, name: string): Promise<void> {
  const route = routeNamed(await routes(cli), name);
  const { testRoute } = await import('../test-route.js');
  const interrupted = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
    process.once(signal, () => interrupted.abort(new SalError('internal', 'The test was interrupted.')));
  }
  cli.showProgress({ phase: `Asking ${name}`, done: 0, total: null });
  const outcome = await testRoute(cli.ownPaths.state, route, interrupted.signal);
  cli.print({ agent: { name, ...route }, test: outcome }, ({ test: { ok, reason, message, output, models, model } }) =>
    printableLines(
      sections(
        ok ? `${name} works. ${message}` : sections(output.trim(), `${name} failed (${reason}). ${message}`),
        models.length > 0 &&
          ['Models:', ...models.map((offered) => printable(`${offered === model ? '*' : ' '} ${offered}`))].join('\n'),
      ),
    ),
  );
  process.exitCode = outcome.ok ? 0 : 1;
}

/** Takes `./tools` and `agent.js` for paths, and never a bare word, which may be a subcommand. */
function anchored(argument: string): string {
  return /^\.\.?\/|\.[cm]?[jt]s$|\.(py|rb|sh)$/.test(argument) && existsSync(argument) ? resolve(argument) : argument;
}

function splitVariable(assignment: string): [string, string] {
  const [, name, value = ''] = /^([^=]+)=(.*)$/s.exec(assignment) ?? [];
  if (name === undefined) {
    throw usageError(
      '--env takes NAME=VALUE.',
      'Keep a key in `sal secrets set NAME`, and give it with --secret NAME.',
    );
  }
  return [name, value];
}

async function routes(cli: Context): Promise<Record<string, AgentRoute>> {
  const { readSettings } = await import('../../core/settings/settings-file.js');
  return readSettings(cli.ownPaths.settings).agents;
}

async function save(cli: Context, name: string, route: Partial<AgentRoute> | undefined): Promise<string[]> {
  const { setSetting } = await import('../../core/settings/edit-settings.js');
  setSetting(cli.ownPaths.settings, ['agents', name], route);
  return afterEdit(cli);
}
