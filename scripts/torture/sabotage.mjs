import { cpSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

export const projectRoot = join(import.meta.dirname, '../..');

/** Edits to a copy of the build, each of which the campaign must catch: some code, and what replaces it. */
export const sabotages = {
  'root-sync': [['syncAll(this.top, [', 'void (this.top, [']],
  'pack-sync': [[/fsyncSync\d*\(packDescriptor\)/, '']],
  synchronous: [['synchronous = FULL', 'synchronous = NORMAL']],
  'key-check': [
    ['fingerprint FROM spent_keys WHERE', 'fingerprint FROM spent_keys WHERE FALSE AND'],
    ['INSERT INTO spent_keys', 'INSERT OR REPLACE INTO spent_keys'],
  ],
};

/** Returns the root of a package that is broken in the named way. */
export function sabotagedBuild(name, directory) {
  cpSync(join(projectRoot, 'dist'), join(directory, 'dist'), { recursive: true });
  cpSync(join(projectRoot, 'package.json'), join(directory, 'package.json'));
  for (const shared of ['migrations', 'node_modules']) {
    symlinkSync(join(projectRoot, shared), join(directory, shared));
  }
  // A module's code is also in each bundle that uses it.
  const modules = readdirSync(join(directory, 'dist'), { recursive: true })
    .filter((file) => file.endsWith('.js'))
    .map((file) => join(directory, 'dist', file));
  for (const [sound, broken] of sabotages[name]) {
    const holders = modules.filter((path) => readFileSync(path, 'utf8').split(sound).length > 1);
    if (holders.length === 0) {
      throw new Error(`The build no longer has "${sound}", so the sabotage would do nothing.`);
    }
    for (const path of holders) {
      writeFileSync(path, readFileSync(path, 'utf8').replace(sound, broken));
    }
  }
  return directory;
}
