import { cpSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

export const projectRoot = join(import.meta.dirname, '../..');

/** Edits to a copy of the build, each of which the campaign must catch: a file, what is in it, and what replaces that. */
export const sabotages = {
  'root-sync': [['workspace/provision.js', /syncAll\(directory, .*\);/, '']],
  synchronous: [['storage/open-ledger.js', 'synchronous = FULL', 'synchronous = NORMAL']],
  'key-check': [
    ['jobs/spent-keys.js', 'WHERE scope = ? AND key = ?', 'WHERE scope = ? AND key = ? AND FALSE'],
    ['jobs/spent-keys.js', 'INSERT INTO spent_keys', 'INSERT OR REPLACE INTO spent_keys'],
  ],
};

/** Returns the root of a package that is broken in the named way. */
export function sabotagedBuild(name, directory) {
  cpSync(join(projectRoot, 'dist'), join(directory, 'dist'), { recursive: true });
  cpSync(join(projectRoot, 'package.json'), join(directory, 'package.json'));
  for (const shared of ['migrations', 'node_modules']) {
    symlinkSync(join(projectRoot, shared), join(directory, shared));
  }
  for (const [file, sound, broken] of sabotages[name]) {
    const path = join(directory, 'dist', file);
    const code = readFileSync(path, 'utf8');
    if (code.replace(sound, broken) === code) {
      throw new Error(`${file} no longer has ${sound}, so the sabotage would do nothing.`);
    }
    writeFileSync(path, code.replace(sound, broken));
  }
  return directory;
}
