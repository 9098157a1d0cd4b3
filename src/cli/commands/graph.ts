import type { Command } from 'commander';
import { action } from '../context.js';
import { mutating, paged, repeated } from '../options.js';
import { inProject } from '../project-option.js';

const graphActions = () => import('../graph-actions.js');
const pluginActions = () => import('../plugin-actions.js');

/** Loads a handler when its command runs, so that no other command pays for YAML, zod and JSON Schema. */
function lazily<Module, Name extends keyof Module>(load: () => Promise<Module>, name: Name) {
  return action(async (...args) => ((await load())[name] as (...given: unknown[]) => Promise<void>)(...args));
}

function filtered(command: Command): Command {
  return inProject(command).option('--filter <terms>', 'such as "kind=skill,agent path=plugins/**"', repeated);
}

export function addGraph(program: Command): void {
  const graph = program
    .command('graph')
    .description("A project's skills, agents, commands, hooks and notes. Needs no daemon");
  filtered(graph.command('scan'))
    .description('Read the project, and say what changed since the last scan')
    .action(lazily(graphActions, 'scan'));
  filtered(paged(graph, 'list')).description('List the nodes').action(lazily(graphActions, 'list'));
  inProject(graph.command('show <path>'))
    .description('Show a node with its links and issues')
    .action(lazily(graphActions, 'show'));
  filtered(graph.command('check'))
    .description('Run every rule. Exits 1 if there is an error')
    .option('--strict', 'exit 1 for a warning too')
    .action(lazily(graphActions, 'check'));
  filtered(graph.command('render'))
    .description('Draw the graph')
    .option('--format <format>', "ascii (the default), mermaid, dot, json, or a plugin's")
    .action(lazily(graphActions, 'render'));
}

export function addAudit(program: Command): void {
  const audit = program.command('audit').description('Fixed sequences of rules and local actions. Needs no daemon');
  inProject(paged(audit, 'list')).description('List the audits').action(lazily(pluginActions, 'listAudits'));
  inProject(audit.command('run <id>'))
    .description('Run an audit. Exits 1 if it fails, unless it has exit codes of its own')
    .action(lazily(graphActions, 'audit'));
}

export function addActions(program: Command): void {
  const actions = program.command('actions').description('What can be queued for a node');
  inProject(paged(actions, 'list')).description('List the actions').action(lazily(pluginActions, 'listActions'));
  inProject(actions.command('show <id>'))
    .description('Show an action, with its preconditions and the schema of its report')
    .action(lazily(pluginActions, 'showAction'));
}

export function addPlugins(program: Command): void {
  const plugins = program.command('plugins').description('Extensions of the graph and the queue. Needs no daemon');
  inProject(paged(plugins, 'list')).description('List the plugins').action(lazily(pluginActions, 'list'));
  inProject(plugins.command('show <id>')).description('Show a plugin').action(lazily(pluginActions, 'show'));
  inProject(mutating(plugins, 'enable <id>'))
    .description("Let a plugin's code run, with all your rights")
    .action(lazily(pluginActions, 'enable'));
  inProject(mutating(plugins, 'disable <id>'))
    .description('Stop using a plugin. Its storage is kept')
    .action(lazily(pluginActions, 'disable'));
  inProject(plugins.command('doctor'))
    .description('Try the enabled plugins on the project. Exits 1 if any plugin is at fault')
    .action(lazily(pluginActions, 'doctor'));
}
