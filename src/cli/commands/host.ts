import { type Command, Option } from 'commander';
import { printable } from '../../base/printable.js';
import { formatBytes } from '../../base/quantities.js';
import { shellQuote } from '../../base/shell-words.js';
import { fields, nextCommands, paint, sections } from '../../display/format.js';
import type { BundleOptions } from '../../host/bundle.js';
import type { Installed, InstallOptions } from '../../host/install.js';
import type { Platform } from '../../host/installation.js';
import type { PlacementOptions } from '../../host/placement.js';
import { action } from '../context.js';
import { addServiceCommands, namedState } from './host-service.js';

export function addHost(program: Command): void {
  const host = program.command('host').description('The daemon as a service of this host');
  addInstalling(host);
  addServiceCommands(host);
  addRunning(host);
}

function platformOption(): Option {
  return new Option('--platform <name>', "the service manager (default: this host's)").choices(['systemd', 'launchd']);
}

function withPlacement(command: Command): Command {
  return command
    .option('--prefix <dir>', 'where releases go (default: ~/.local/share/sal, or /opt/sal with --system)')
    .option('--system', 'a system service, which runs from boot. Needs --user')
    .option('--user <name>', 'the account that a system service runs as')
    .option('--name <name>', 'the name of the service, to have several (default: sal)')
    .addOption(platformOption());
}

function addInstalling(host: Command): void {
  host
    .command('plan')
    .description('Print the manifest of this runtime and build, for review')
    .action(
      action(async (cli) => {
        const { presentManifest } = await import('../../host/present-manifest.js');
        cli.print({ manifest: presentManifest(cli.paths.state) }, ({ manifest }) => JSON.stringify(manifest, null, 2));
      }),
    );

  withPlacement(host.command('install'))
    .description('Pin this runtime and build under a prefix, as a service. An upgrade is only staged')
    .option('--no-start', 'enable the service without starting it')
    .option('--dry-run', 'check, and show what would be installed')
    .action(
      action(async (cli, options: Omit<InstallOptions, 'note'>) => {
        const { install } = await import('../../host/install.js');
        const installed = await install({ ...options, state: namedState(host), note: (text) => cli.note(text) });
        cli.warn(installed.warnings);
        cli.print(installed, () => describeInstalled(installed, options));
      }),
    );

  withPlacement(host.command('unit'))
    .description('Print the unit that `install` would write')
    .action(
      action(async (cli, options: PlacementOptions) => {
        const { choosePlacement } = await import('../../host/placement.js');
        const { renderUnit } = await import('../../host/units.js');
        const { wanted } = choosePlacement({ ...options, state: namedState(host) });
        cli.print({ unit: { path: wanted.unit, text: renderUnit(wanted) } }, ({ unit }) => unit.text.trimEnd());
      }),
    );

  host
    .command('bundle')
    .description('Pack sal and a Node runtime, for a host with no Node, compiler or network')
    .requiredOption('--out <file>', 'the archive to write: gzipped, unless it ends in .tar')
    .option('--runtime <node>', 'the Node binary to pack (default: this one)')
    .option('--target <platform>', 'build for another platform, such as darwin-arm64 or linux-x64-musl')
    .option('--sqlite-addon <file>', 'the better_sqlite3.node that was built for that runtime')
    .action(
      action(async (cli, options: BundleOptions) => {
        const { createBundle } = await import('../../host/bundle.js');
        cli.print({ bundle: await createBundle(options) }, ({ bundle: { path, target, bytes, sha256 } }) =>
          sections(
            fields({ Bundle: path, Target: target, Size: formatBytes(bytes), 'SHA-256': sha256 }),
            nextCommands([`tar -xf ${shellQuote(path)}`, 'sh sal-host/host/bootstrap.sh']),
          ),
        );
      }),
    );
}

function describeInstalled(installed: Installed, { start, dryRun }: { start: boolean; dryRun?: boolean }): string {
  const { installation, manifest, staged } = installed;
  const bin = `${installation.prefix}/bin`;
  const addToPath = process.env.PATH?.split(':').includes(bin) ? [] : [`export PATH=${shellQuote(bin)}:"$PATH"`];
  const launcher = `${bin}/sal`;
  const outcome = staged ? 'Staged. The current release runs until `sal host restart`.' : 'Installed.';
  const next = staged ? 'restart' : start ? 'status' : 'start';
  return sections(
    dryRun ? `Nothing was changed. This would be ${staged ? 'staged' : 'installed'}:` : outcome,
    fields({
      Release: manifest.build.path,
      Runtime: `Node ${manifest.runtime.version}, timezones ${manifest.runtime.timezone_database}`,
      Schema: manifest.schema,
      State: manifest.state,
      Account: installation.account?.name,
      Unit: installation.unit,
      Launcher: launcher,
    }),
    !dryRun && nextCommands([`${shellQuote(launcher)} host ${next}`, ...addToPath]),
  );
}

function addRunning(host: Command): void {
  host
    .command('run')
    .description('Supervise the daemon in the foreground')
    .option('--manifest <file>', 'refuse, with exit 78, a runtime or build that differs from this manifest')
    .action(
      action(async (cli, { manifest }: { manifest?: string }) => {
        const { runSupervisor } = await import('../../host/run-supervisor.js');
        const { state } = host.optsWithGlobals();
        await runSupervisor(cli.paths, { manifest, state, note: (text) => cli.note(text) });
      }),
    );

  host
    .command('selftest')
    .description('Install, crash and remove a throwaway service, to check this host')
    .addOption(platformOption())
    .action(
      action(async (cli, { platform }: { platform?: Platform }) => {
        const { describeHost, selftest } = await import('../../host/selftest/selftest.js');
        const say = (line: string) => process.stdout.write(cli.json ? '' : `${line}\n`);
        const host = await describeHost();
        say(printable(host));
        const report = await selftest(platform, ({ name, ok, detail, note }) => {
          const more = detail ?? note;
          say(`${ok ? paint('ok', 'green') : paint('FAILED', 'red')} ${name}${more ? `: ${printable(more)}` : ''}`);
        });
        cli.print({ selftest: { host, ...report } }, () => (report.log ? `\nThe end of its log:\n${report.log}` : ''));
        process.exitCode = report.ok ? 0 : 1;
      }),
    );
}
