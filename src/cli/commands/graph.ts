import type { Command } from 'commander';
import { lazily } from '../context.js';
import { mutating, paged, repeated } from '../options.js';
import { inProject } from '../project-option.js';

const graphActions = () => import('../graph-actions.js');
const pluginActions = () => import('../plugin-actions.js');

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
    .description('Show a node with its links, issues and reports')
    .action(lazily(graphActions, 'show'));
  inProject(mutating(graph, 'refresh <node>'))
    .description("Queue the action that the node's adapter names for its kind. Needs the daemon")
    .action(lazily(() => import('../refresh-node.js'), 'refresh'));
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
