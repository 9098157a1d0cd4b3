import { type Command, Option } from 'commander';
import type { ExtensionKind } from '../../audit/plugins/manifests.js';
import { action, type Context, lazily } from '../context.js';
import { mutating, paged } from '../options.js';
import { type InProject, inProject } from '../project-option.js';

const pluginActions = () => import('../plugin-actions.js');

/** The kinds of extension that have no command but `list`. */
const purposes = {
  adapter: 'What makes a file a node',
  detector: 'What finds the links of a node',
  rule: 'What finds issues in the graph',
  renderer: 'The formats of `graph render`',
};

export function addListing(parent: Command, kind: ExtensionKind): void {
  inProject(paged(parent, 'list'))
    .description(`List the ${kind}s`)
    .action(
      action(async (cli: Context, options: InProject) => (await pluginActions()).listExtensions(cli, kind, options)),
    );
}

export function addExtensionLists(program: Command): void {
  for (const [kind, purpose] of Object.entries(purposes)) {
    addListing(program.command(`${kind}s`).description(purpose), kind as ExtensionKind);
  }
}

export function addActions(program: Command): void {
  const actions = program.command('actions').description('What can be queued for a node');
  addListing(actions, 'action');
  inProject(actions.command('show <id>'))
    .description('Show an action, with its preconditions and the schema of its report')
    .action(lazily(pluginActions, 'showAction'));
}

export function addPlugins(program: Command): void {
  const plugins = program.command('plugins').description('Extensions of the graph and the queue. Needs no daemon');
  inProject(paged(plugins, 'list')).description('List the plugins').action(lazily(pluginActions, 'list'));
  inProject(plugins.command('show <id>')).description('Show a plugin').action(lazily(pluginActions, 'show'));
  inProject(plugins.command('new <id>'))
    .description("Write a working plugin into the project's .sal/plugins")
    .addOption(
      new Option('--kind <kinds...>', 'its extensions (default: one of each)').choices([
        ...Object.keys(purposes),
        'action',
        'audit',
      ]),
    )
    .action(lazily(pluginActions, 'create'));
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
