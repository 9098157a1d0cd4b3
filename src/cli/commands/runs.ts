import type { Command } from 'commander';
import { limits } from '../../base/limits.js';
import { listedRunHeadings, listedRunRow } from '../../display/runs.js';
import { action } from '../context.js';
import { paged, wholeNumber } from '../options.js';
import { type FilterOptions, filterFrom, isFiltered, withFilterOptions } from '../run-filter.js';

interface RunsOptions extends FilterOptions {
  offset?: number;
  limit?: number;
  unresolved?: boolean;
}

export function addRuns(program: Command): void {
  withFilterOptions(paged(program, 'runs'))
    .description('List runs, newest first, or search them')
    .option('--unresolved', 'only runs that are under way or need you')
    .option(
      '-n, --limit <n>',
      `list this many, up to ${limits.longestPage} (default: ${limits.pageItems})`,
      wholeNumber,
    )
    .action(
      action(async (cli, { offset, limit, unresolved, ...options }: RunsOptions) => {
        const filter = { ...filterFrom(options), unresolved };
        const page = await cli.query('occurrences.list', { offset, limit, ...filter });
        const empty = isFiltered(filter) || offset ? 'No run matches.' : 'Nothing has run yet. Try `sal run -- ls`.';
        cli.printPage(page, empty, listedRunHeadings, listedRunRow);
      }),
    );
}
