import { type Command, Option } from 'commander';
import { lazily } from '../context.js';
import { mutating, paged, repeated } from '../options.js';
import { inProject } from '../project-option.js';
import { addListing } from './plugins.js';

const graphActions = () => import('../graph-actions.js');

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
    .action(lazily(graphActions, 'refresh'));
  filtered(graph.command('check'))
    .description('Run every rule. Exits 1 if there is an error')
    .option('--strict', 'exit 1 for a warning too')
    .addOption(new Option('--format <format>', 'github annotates a pull request').choices(['text', 'github']))
    .action(lazily(graphActions, 'check'));
  filtered(graph.command('render'))
    .description('Draw the graph')
    .option('--format <format>', "ascii (the default), mermaid, dot, json, or a plugin's")
    .action(lazily(graphActions, 'render'));
  filtered(graph.command('export'))
    .description("Write the graph as JSON, with its nodes' latest reports")
    .option('-o, --output <file>', 'write it there, and not to standard output')
    .option('--format <format>', 'another format of `graph render`, which has no reports')
    .action(lazily(graphActions, 'exportGraph'));
}

export function addAudit(program: Command): void {
  const audit = program
    .command('audit')
    .alias('audits')
    .description('Fixed sequences of rules and local actions. Needs no daemon');
  addListing(audit, 'audit');
  inProject(audit.command('run <id>'))
    .description('Run an audit. Exits 1 if it fails, unless it has exit codes of its own')
    .action(lazily(graphActions, 'audit'));
}
