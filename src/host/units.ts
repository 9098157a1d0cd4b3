import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { packageRoot } from '../base/installation.js';
import { shellQuote } from '../base/shell-words.js';
import { runtimeFile } from './build-files.js';
import { type Installation, launchdLabel, prefixPaths } from './installation.js';
import { cliFile } from './lay-out.js';

/** A unit names the release only through the `current` link, so one rename switches all that it starts. */
export function renderUnit({ platform, prefix, state, name, account }: Installation): string {
  const { launcher, manifest } = prefixPaths(prefix);
  if (platform === 'launchd') {
    const values = { label: launchdLabel(name), launcher, manifest, user: account?.name ?? '' };
    return render(account ? 'units/launchd-daemon.plist' : 'units/launchd-agent.plist', values, xmlText);
  }
  return render(account ? 'units/systemd-system.service' : 'units/systemd-user.service', {
    name,
    user: account?.name ?? '',
    launcher: systemdArgument(launcher),
    manifest: systemdArgument(manifest),
    state: systemdWord(state),
  });
}

export function renderLauncher({ prefix, state }: Installation, release: string): string {
  const values = { release, previous: prefixPaths(prefix).previous, state, runtime: runtimeFile, cli: cliFile };
  return render('host/launcher.sh', values, shellQuote);
}

function render(template: string, values: Record<string, string>, quote = (text: string) => text): string {
  const text = readFileSync(join(packageRoot, template), 'utf8');
  return text.replace(/\{\{(\w+)\}\}/g, (_, name: string) => quote(values[name] ?? ''));
}

function systemdWord(text: string): string {
  return `"${text.replace(/["\\]/g, '\\$&').replaceAll('%', '%%')}"`;
}

/** Only command lines expand variables. */
function systemdArgument(text: string): string {
  return systemdWord(text).replaceAll('$', () => '$$');
}

function xmlText(text: string): string {
  return text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
}
