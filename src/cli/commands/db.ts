import { type Command, Option } from 'commander';
import { lazily } from '../context.js';
import { mutating } from '../options.js';

const actions = () => import('../db-actions.js');

export function addDb(program: Command): void {
  const db = program.command('db').description("The ledger's schema and content");

  mutating(db, 'migrate')
    .description('Take a backup, and apply every pending migration or none. The daemon does this when it starts')
    .addOption(new Option('--status', 'only show the schema, and what is pending').conflicts('dryRun'))
    .option('--dry-run', 'try the migrations on a copy')
    .action(lazily(actions, 'migrate'));

  mutating(db, 'reset')
    .description('Drop the scan data, which `sal graph scan` makes again')
    .addOption(new Option('--cwd <dir>', 'only of this project (default: of all)').conflicts('hard'))
    .addOption(new Option('--data', 'also drop queue entries and plugin storage').conflicts('hard'))
    .option('--hard', 'set the whole ledger aside, keeping spent keys. The daemon must be stopped')
    .option('--yes', "don't ask")
    .action(lazily(actions, 'reset'));
}
