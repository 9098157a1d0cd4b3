import { bytesOf } from '../file-names.js';
import type { Git } from './run-git.js';

/** One line of git's configuration. Its key has the section and the name in lower case. */
export interface Setting {
  key: string;
  /** Absent for a bare key, which means true. */
  value?: string;
}

export interface ListedSetting extends Setting {
  /** Whether it is the repository's own, and not the user's or the system's. */
  isLocal: boolean;
  origin: string;
}

/** All that git reads from files, in the order in which it reads them, includes among them. */
export async function listSettings(git: Git): Promise<ListedSetting[]> {
  const fields = await git.fields(['config', '--list', '-z', '--show-scope', '--show-origin']);
  const settings: ListedSetting[] = [];
  for (let start = 0; start < fields.length; start += 3) {
    const [scope, origin = '', line = ''] = fields.slice(start, start + 3);
    const [key = '', ...lines] = line.split('\n');
    if (scope !== 'command') {
      const value = lines.length > 0 ? lines.join('\n') : undefined;
      settings.push({ key, value, origin, isLocal: scope === 'local' || scope === 'worktree' });
    }
  }
  return settings;
}

export function settingOf(settings: Setting[], key: string): string | undefined {
  return settings.findLast((setting) => setting.key === key)?.value;
}

export function isEnabled(settings: Setting[], key: string): boolean {
  const last = settings.findLast((setting) => setting.key === key);
  return last !== undefined && !/^(false|no|off|0|)$/i.test(last.value ?? 'true');
}

/** `remote.origin.url` has the subsection `origin`. */
export function partsOf(key: string) {
  const [first, last] = [key.indexOf('.'), key.lastIndexOf('.')];
  const subsection = first < last ? key.slice(first + 1, last) : undefined;
  return { section: key.slice(0, first), subsection, name: key.slice(last + 1) };
}

/** The text of a configuration file that holds these settings. */
export function configFile(settings: Setting[]): Buffer {
  const quoted = (text: string) => `"${text.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`;
  const lines: string[] = [];
  let lastHeading = '';
  for (const { key, value } of settings) {
    const { section, subsection, name } = partsOf(key);
    const heading = subsection === undefined ? `[${section}]` : `[${section} ${quoted(subsection)}]`;
    if (heading !== lastHeading) {
      lines.push(heading);
    }
    lastHeading = heading;
    // Quotes only where they are needed, for the tools that read this file without git.
    lines.push(value === undefined ? `\t${name}` : `\t${name} = ${/[\s"\\#;]/.test(value) ? quoted(value) : value}`);
  }
  return bytesOf(`${lines.join('\n')}\n`);
}
