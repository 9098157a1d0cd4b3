import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { projectRoot, scratchDirectory } from './files.ts';
import { needs, releaseCommit } from './needs.ts';

/** Builds the release from git's history, against today's packages. Returns a directory that lasts for the test. */
export async function buildRelease(context) {
  needs(context, 'git', 'tar', "the release's commit");
  const build = scratchDirectory();
  await execa('git', ['archive', releaseCommit], { cwd: projectRoot }).pipe('tar', ['-xf', '-', '-C', build]);
  symlinkSync(join(projectRoot, 'node_modules'), join(build, 'node_modules'));
  await execa(process.execPath, [join(build, 'scripts/build.mjs')], { cwd: build });
  return build;
}
