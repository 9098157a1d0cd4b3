import { existsSync, statSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { dirname, isAbsolute, join, resolve } from 'node:path';
import { SalError } from '../base/errors.js';
import { expandHome, realPath } from '../base/state-paths.js';
import { isWithin } from '../workspace/file-names.js';
import { type Confinement, listedPaths, present, type SandboxRules, throughShell } from './confinement.js';
import type { Launch } from './run-process.js';

/** `scratch` is empty, and what is written there goes when the command ends. */
type Access = 'hidden' | 'mirror' | 'scratch' | 'readable' | 'writable';

/** A read-only mount doesn't stop a connection to a socket, and these are where sockets are kept. */
const scratchDirectories = ['/tmp', '/var/tmp', '/run'];
/** Where NixOS and Guix keep their programs. */
const systemProfile = '/run/current-system';

/** The loader reads these while bwrap is still outside the sandbox, so they are set only once it is inside. */
const loaderVariable = /^(LD_|GCONV_PATH$|GLIBC_TUNABLES$|LOCPATH$|NLSPATH$)/;

/** The same launch inside a sandbox. Secrets stay in the environment, and never become arguments. */
export function inBubblewrap(launch: Launch, rules: SandboxRules, confinement: Confinement): Launch {
  const variables = Object.entries(launch.env);
  const forLoader = variables.filter(([name]) => loaderVariable.test(name));
  return {
    argv: [
      findBubblewrap(),
      ...['--unshare-all', ...(rules.network ? ['--share-net'] : []), '--cap-drop', 'ALL'],
      ...['--ro-bind', '/', '/', '--dev', '/dev', '--proc', '/proc'],
      ...mountArguments(rules, confinement),
      ...forLoader.flatMap(([name, value]) => ['--setenv', name, value]),
      ...['--chdir', launch.cwd],
      ...['--', ...throughShell(launch.argv)],
    ],
    cwd: launch.cwd,
    env: Object.fromEntries(variables.filter(([name]) => !loaderVariable.test(name))),
  };
}

/** The directory that a sandbox shows empty, if that is why it lacks a file. */
export function directoryHiding(file: string, rules: SandboxRules, confinement: Confinement): string | undefined {
  const above = [...layoutOf(rules, confinement)].filter(([top]) => isWithin(top, file));
  const [top, access] = above.sort(([left], [right]) => left.length - right.length).at(-1) ?? [];
  const isListed = listedPaths(rules).some((path) => realPath(path) !== path && isWithin(path, file));
  return !isListed && (access === 'hidden' || access === 'scratch') ? top : undefined;
}

/** On the daemon's own PATH, so that no plan or agent chooses the program that confines it. */
function findBubblewrap(): string {
  const path = process.env.PATH ?? '/usr/local/bin:/usr/bin:/bin';
  const candidates = path.split(':').map((directory) => join(directory, 'bwrap'));
  const program = candidates.find((candidate) => isAbsolute(candidate) && existsSync(candidate));
  if (!program) {
    throw new SalError('invalid_input', `bwrap was not found on the daemon's PATH ${path}.`);
  }
  return program;
}

function mountArguments(rules: SandboxRules, confinement: Confinement): string[] {
  const layout = layoutOf(rules, confinement);
  // The deeper mount goes on top, so a listed home still hides the state directory inside it.
  const mounts = [...layout].sort(([left], [right]) => left.length - right.length);
  const links = listedPaths(rules).filter(
    (path) => realPath(path) !== path && ['hidden', 'scratch'].includes(accessTo(path, mounts)),
  );
  return [
    ...mounts.flatMap(([path, access]) => mountOf(path, access, confinement.root)),
    ...links.flatMap((path) => ['--symlink', realPath(path), path]),
    ...mounts.flatMap(([path, access]) => (access === 'hidden' ? ['--remount-ro', path] : [])),
  ];
}

/** Where two rules name one path, the later wins. */
function layoutOf(rules: SandboxRules, { root, hidden, mirrors = [] }: Confinement): Map<string, Access> {
  const resolver = rules.network ? ['/etc/resolv.conf'] : [];
  const rulesInOrder: [Access, string[]][] = [
    ['hidden', present(hidden)],
    ['mirror', mirrors.filter((mirror) => !listedPaths(rules).some((path) => needsNewFile(path, mirror, root)))],
    ['scratch', present([...scratchDirectories, tmpdir(), homedir()])],
    ['readable', [...present(resolver), ...(rules.readable ?? [])]],
    ['writable', [...(rules.writable ?? []), root]],
  ];
  const layout = new Map<string, Access>();
  for (const [access, paths] of rulesInOrder) {
    for (const path of paths) {
      layout.set(access === 'mirror' ? path : realPath(resolve(expandHome(path))), access);
    }
  }
  return existsSync(systemProfile) ? layout.set(systemProfile, 'readable') : layout;
}

/** To show a listed file inside a mirror, bwrap would create an empty one in the root, which would count as a change. */
function needsNewFile(listed: string, mirror: string, root: string): boolean {
  const path = realPath(listed);
  const isMissing = isWithin(mirror, path) && !existsSync(root + path.slice(mirror.length));
  return isMissing && !statSync(path, { throwIfNoEntry: false })?.isDirectory();
}

function mountOf(path: string, access: Access, root: string): string[] {
  if (access === 'mirror') {
    return ['--bind', root, path];
  }
  if (access === 'hidden' || access === 'scratch') {
    return ['--tmpfs', path];
  }
  return [access === 'readable' ? '--ro-bind' : '--bind', path, path];
}

function accessTo(path: string, mounts: [string, Access][]): Access {
  return mounts.findLast(([top]) => isWithin(top, dirname(path)))?.[1] ?? 'readable';
}
