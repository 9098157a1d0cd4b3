import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { requestOptions } from '../dist/cli/help.js';
import { buildProgram } from '../dist/cli/program.js';
import { runArgumentHelp } from '../dist/cli/run-argument.js';

export const referencePath = join(import.meta.dirname, '../docs/commands.md');

const introduction = `# Commands

Generated from the commands themselves by \`npm run docs:commands\`. Add \`--help\` to any of them for the same text.

## Shell completion

Completion covers commands, options and, while the daemon runs, runs, schedules and recent ids. Add the line for your shell to its file.

| File | Line |
|---|---|
| \`~/.bashrc\` | \`eval "$(sal completion bash)"\` |
| \`~/.zshrc\`, after \`compinit\` | \`source <(sal completion zsh)\` |
| \`~/.config/fish/config.fish\` | \`sal completion fish \\| source\` |`;

const cell = (text) => text.replaceAll('|', '\\|');
const nameOf = (command) => (command.parent ? `${nameOf(command.parent)} ${command.name()}` : command.name());

function subcommandsOf(command) {
  return command.createHelp().visibleCommands(command);
}

function table(headings, rows) {
  const lines = rows.map((row) => `| ${row.map(cell).join(' | ')} |`);
  return rows.length === 0 ? [] : [[`| ${headings.join(' | ')} |`, '|---|---|', ...lines].join('\n')];
}

function optionTable(command) {
  const help = command.createHelp();
  const rows = [
    ...command.registeredArguments
      .filter((argument) => argument.name() !== 'run')
      .map((argument) => [`\`${argument.name()}\``, help.argumentDescription(argument)]),
    ...command.options
      .filter((option) => !option.hidden && option.helpGroupHeading !== requestOptions)
      .map((option) => [
        `\`${option.flags}\``,
        help.optionDescription(option) + (option.mandatory ? ' (required)' : ''),
      ]),
  ];
  return table(
    ['Option', 'Meaning'],
    rows.filter(([, meaning]) => meaning !== ''),
  );
}

function sectionsOf(command, depth) {
  const subcommands = subcommandsOf(command);
  return [
    `${'#'.repeat(Math.min(depth, 3))} ${nameOf(command)}`,
    `${command.description()}.`,
    ...(subcommands.length === 0 ? [`\`\`\`text\n${nameOf(command)} ${command.usage()}\n\`\`\``] : []),
    ...optionTable(command),
    ...subcommands.flatMap((subcommand) => sectionsOf(subcommand, depth + 1)),
  ];
}

export function commandReference() {
  const program = buildProgram();
  const commands = subcommandsOf(program);
  const contents = commands.map((command) => [
    `[\`${command.name()}\`](#sal-${command.name()})`,
    program.createHelp().subcommandDescription(command),
  ]);
  const parts = [
    introduction,
    '## Overview',
    ...table(['Command', 'Purpose'], contents),
    'Every command takes these options.',
    ...optionTable(program),
    `Those that change a record also take [\`--request-id\` and \`--takeover\`](protocol.md#repeating-a-request). A \`run\` is ${runArgumentHelp}.`,
    ...commands.flatMap((command) => sectionsOf(command, 2)),
  ];
  return `${parts.join('\n\n')}\n`;
}

if (process.argv[1] === import.meta.filename) {
  writeFileSync(referencePath, commandReference());
}
