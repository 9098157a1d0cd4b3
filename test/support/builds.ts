import { cpSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { latestSchema } from '../../dist/storage/migrations.js';
import { projectRoot } from './files.ts';

/** The file name that the next release would give a migration. */
export const nextMigration = `migrations/${String(latestSchema() + 1).padStart(3, '0')}_later.sql`;

export const commandIn = (build) => [process.execPath, join(build, 'dist/cli/sal.cjs')];

/** A copy of the project's build. Each of `changes` is a file's new text, or a function of its old one. */
export function copyBuild(directory, changes = {}) {
  for (const part of ['package.json', 'dist', 'host', 'migrations', 'units']) {
    cpSync(join(projectRoot, part), join(directory, part), {
      recursive: true,
      filter: (path) => !path.endsWith('.d.ts'),
    });
  }
  symlinkSync(join(projectRoot, 'node_modules'), join(directory, 'node_modules'));
  for (const [file, change] of Object.entries(changes)) {
    const path = join(directory, file);
    writeFileSync(path, typeof change === 'string' ? change : change(readFileSync(path, 'utf8')));
  }
  return directory;
}

/** Runs some copy of the command with `--json`, and returns the document with how it ended. */
export async function runCopy([program, ...first], args, env) {
  const how = { env, extendEnv: false, reject: false };
  const { stdout, stderr, exitCode, signal } = await execa(program, [...first, '--json', ...args], how);
  return { ...JSON.parse(stdout || '{}'), exitCode, signal, stderr };
}

/** This build with more migrations, as `{file: sql}`. Returns a function that runs it on the host. */
export function laterBuild(host, migrations) {
  const changes = Object.entries(migrations).map(([file, sql]) => [`migrations/${file}`, sql]);
  const command = commandIn(copyBuild(host.path('build'), Object.fromEntries(changes)));
  return (...args) => runCopy(command, args, host.env);
}
