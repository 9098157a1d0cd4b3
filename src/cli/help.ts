import { type Command, Help, type HelpConfiguration, type Option } from 'commander';
import { runArgumentHelp } from './run-argument.js';

export const examples = `
Examples:
  sal run -- npm test
  sal diff last --stat
  sal schedules add --name tests --daily 03:00 --source live -- npm test
  sal ui

Add --help to any command for its options.`;

/** The options that few calls need, and so come after a command's own. */
export const requestOptions = 'Retries and control:';

/** A list of commands gives each a name and one sentence. The rest is in the command's own help. */
export const helpStyle: HelpConfiguration = {
  /** `help COMMAND` works, but says no more than `--help`. */
  visibleCommands(command) {
    return Help.prototype.visibleCommands.call(this, command).filter((found) => found.name() !== 'help');
  },
  visibleArguments(command) {
    const takesRun = command.registeredArguments.some((argument) => argument.name() === 'run');
    const described = command.registeredArguments.filter((argument) => this.argumentDescription?.(argument));
    return takesRun ? described : Help.prototype.visibleArguments.call(this, command);
  },
  argumentDescription(argument) {
    return argument.name() === 'run' ? runArgumentHelp : Help.prototype.argumentDescription.call(this, argument);
  },
  subcommandTerm: (command) => command.name(),
  subcommandDescription: (command) => command.description().replace(/\. .*/, ''),

  /** Commands and options are aligned apart, so that a long flag doesn't squeeze every summary. */
  formatHelp(command, help) {
    const commandWidth = help.longestSubcommandTermLength(command, help);
    const formatItem: Help['formatItem'] = (term, width, description) =>
      help.formatItem(term, command.commands.length > 0 && term[0] !== '-' ? commandWidth : width, description, help);
    help.showGlobalOptions = command.commands.length === 0;
    return Help.prototype.formatHelp.call(help, command, Object.assign(Object.create(help), { formatItem }));
  },

  groupItems<Item extends Command | Option>(all: Item[], visible: Item[], headingOf: (item: Item) => string) {
    const place = (heading: string) => (heading === 'Options:' ? -1 : heading === requestOptions ? 1 : 0);
    const groups = Help.prototype.groupItems.call(this, all, visible, headingOf as never) as Map<string, Item[]>;
    return new Map([...groups].sort(([a], [b]) => place(a) - place(b)));
  },
};
