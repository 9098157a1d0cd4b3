import type { Command } from 'commander';
import { lazily } from '../context.js';

export function addArtifacts(program: Command): void {
  program
    .command('artifacts')
    .description('Stored captures and results')
    .command('export <digest>')
    .description('Print a capture or a result as one tar, with the daemon up or down')
    .action(lazily(() => import('../export-artifact.js'), 'exportToOutput'));
}
