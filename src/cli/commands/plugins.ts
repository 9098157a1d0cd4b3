import type { Command } from 'commander';
import { lazily } from '../context.js';
import { mutating, paged } from '../options.js';
import { inProject } from '../project-option.js';

const pluginActions = () => import('../plugin-actions.js');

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
