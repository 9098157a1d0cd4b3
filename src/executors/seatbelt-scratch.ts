import { homedir } from 'node:os';
import { join } from 'node:path';
import { newId } from '../base/ids.js';
import { privateDirectory, realPath } from '../base/state-paths.js';
import { isWithin } from '../workspace/file-names.js';
import { listedPaths, type SandboxRules } from './confinement.js';
import type { Launch, Scratch } from './run-process.js';

/**
 * Given no template, Apple's mktemp ignores TMPDIR for the user's own temporary directory, which the sandbox hides. A
 * script would go on with an empty path. So this one supplies a template, and passes any other call on as it is.
 */
const mktemp = `#!/bin/sh
for word do
  shift
  [ "$word" != --directory ] || word=-d
  set -- "$@" "$word"
done
flags= prefix=tmp
while getopts :dqut: option; do
  case $option in
    t) prefix=$OPTARG ;;
    d | q | u) flags="$flags -$option" ;;
    *) exec /usr/bin/mktemp "$@" ;;
  esac
done
[ "$OPTIND" -gt $# ] && [ -n "$TMPDIR" ] || exec /usr/bin/mktemp "$@"
exec /usr/bin/mktemp $flags "$TMPDIR/$prefix.XXXXXXXXXX"
`;

/** Seatbelt mounts nothing, so a command gets its own temporary directory and home by way of its variables. */
export function scratchFor({ HOME, PATH }: Launch['env'], rules: SandboxRules) {
  const path = join(realPath(privateDirectory()), newId('box'));
  const [home, temporary, bin] = [join(path, 'home'), join(path, 'tmp'), join(path, 'bin')];
  const scratch: Scratch = {
    path,
    directories: [home, temporary, bin],
    links: linksInHome(rules, home),
    scripts: { [join(bin, 'mktemp')]: mktemp },
  };
  // A hidden file is refused and not missing, which git and others take for a fault. So the command gets a new home.
  const isHomeHidden = HOME === homedir() && !listedPaths(rules).some(holdsHome);
  const searched = PATH?.split(':').flatMap((directory) => (directory === '/usr/bin' ? [bin, directory] : directory));
  const variables = {
    TMPDIR: temporary,
    // Claude Code, and zsh for a here-document, use /tmp whatever TMPDIR says.
    CLAUDE_CODE_TMPDIR: temporary,
    TMPPREFIX: join(temporary, 'zsh'),
    ...(searched && { PATH: searched.join(':') }),
    ...(isHomeHidden && { HOME: home }),
  };
  return { scratch, variables };
}

function holdsHome(path: string): boolean {
  return isWithin(realPath(path), realPath(homedir()));
}

/** What the profile lists of the real home appears at the same place in the new one. */
function linksInHome(rules: SandboxRules, home: string): Record<string, string> {
  const real = realPath(homedir());
  const listed = listedPaths(rules)
    .map((path) => (isWithin(homedir(), path) ? real + path.slice(homedir().length) : path))
    .filter((path) => path !== real && isWithin(real, path));
  const outermost = listed.filter((path) => !listed.some((other) => other !== path && isWithin(other, path)));
  return Object.fromEntries(outermost.map((path) => [home + path.slice(real.length), realPath(path)]));
}
