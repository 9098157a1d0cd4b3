import { homedir, tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { macTool } from '../base/platform.js';
import { expandHome, privateDirectory, realPath } from '../base/state-paths.js';
import { type Confinement, listedPaths, present, type SandboxRules, throughShell } from './confinement.js';
import type { Launch } from './run-process.js';
import { scratchFor } from './seatbelt-scratch.js';

type Access = 'hidden' | 'readable' | 'writable';

/** Every Mach service but these is refused: through one, launchd or an application would act outside the sandbox. */
const always = `(version 1)
(deny default)
(allow process-fork process-exec)
(allow signal (target same-sandbox))
(deny process-info*)
(allow process-info* (target same-sandbox))
(allow sysctl-read)
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(allow ipc-posix-sem ipc-posix-shm)
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo") (global-name "com.apple.bsd.dirhelper"))
(allow system-socket (socket-domain AF_UNIX))
(allow file-read*)
(allow file-write-data file-ioctl (literal "/dev/null") (literal "/dev/zero") (literal "/dev/dtracehelper"))
(allow file-write-data (subpath "/dev/fd"))`;

/** Addresses, the resolver, and the services that judge certificates. */
const withNetwork = `(allow system-socket)
(allow network-bind network-inbound (local ip "*:*"))
(allow network-outbound (remote ip "*:*") (control-name "com.apple.netsrc") (literal "/private/var/run/mDNSResponder"))
(allow mach-lookup (global-name "com.apple.SystemConfiguration.configd") (global-name "com.apple.networkd"))
(allow mach-lookup (global-name "com.apple.SystemConfiguration.DNSConfiguration") (global-name "com.apple.ocspd"))
(allow mach-lookup (global-name "com.apple.trustd.agent") (global-name "com.apple.SecurityServer"))`;

const sharedScratch = ['/tmp', '/var/tmp'];
/** The same files again, by way of the volume that holds them. */
const dataVolume = '/System/Volumes/Data';

/** The same launch under macOS's sandbox. Paths are parameters of the profile, and never part of its text. */
export function inSeatbelt(launch: Launch, rules: SandboxRules, confinement: Confinement): Launch {
  const { scratch, variables } = scratchFor(launch.env, rules);
  const { profile, parameters } = profileOf(rules, confinement, scratch.path);
  // The loader would read these while sandbox-exec is still outside the sandbox.
  const kept = Object.entries(launch.env).filter(([name]) => !name.startsWith('DYLD_'));
  return {
    argv: [
      ...[macTool('sandbox-exec'), '-p', profile],
      ...parameters.flatMap((value, index) => ['-D', `P${index}=${value}`]),
      ...['--', ...throughShell(launch.argv)],
    ],
    cwd: launch.cwd,
    env: { ...Object.fromEntries(kept), ...variables },
    scratch,
  };
}

/** The last rule that matches decides, so the deeper path comes later: a listed home still hides the state in it. */
function profileOf(rules: SandboxRules, confinement: Confinement, scratch: string) {
  const parameters: string[] = [];
  const named = (path: string) => `(param "P${parameters.push(path) - 1}")`;
  const layout = [...layoutOf(rules, confinement, scratch)].sort(([left], [right]) => left.length - right.length);
  const pathsWith = (isWanted: (access: Access) => boolean) =>
    layout.filter(([, access]) => isWanted(access)).map(([path]) => path);
  const literals = (paths: string[]) => [...new Set(paths)].map((path) => `(literal ${named(path)})`).join(' ');
  const shown = [...pathsWith((access) => access !== 'hidden'), ...listedPaths(rules), ...(confinement.mirrors ?? [])];
  const lines = [
    always,
    ...(rules.network ? [withNetwork] : []),
    ...layout.map(([path, access]) => rulesFor(`(subpath ${named(path)})`, access)),
    // To resolve a path that is shown, a program looks at each directory and link on the way.
    `(allow file-read-metadata ${literals(shown.flatMap(wayTo))})`,
    // A rule goes by the path, so a directory that was renamed would take what is in it out of the rule's reach.
    `(deny file-write-unlink ${literals(layout.flatMap(([path]) => wayTo(path)))})`,
  ];
  return { profile: lines.join('\n'), parameters };
}

function rulesFor(filter: string, access: Access): string {
  const [reading, writing] = [access !== 'hidden', access === 'writable'].map((may) => (may ? 'allow' : 'deny'));
  return [
    `(${reading} file-read* ${filter})`,
    `(${writing} file-write* ${filter})`,
    `(${writing} network-bind network-inbound (local unix-socket ${filter}))`,
    `(${writing} network-outbound (remote unix-socket ${filter}))`,
  ].join('\n');
}

/** Where two rules name one path, the later wins. The kernel judges real paths, such as /private/tmp. */
function layoutOf(rules: SandboxRules, { root, hidden }: Confinement, scratch: string): Map<string, Access> {
  const rulesInOrder: [Access, string[]][] = [
    ['hidden', [privateDirectory(), ...present([...hidden, ...sharedScratch, tmpdir(), homedir(), dataVolume])]],
    ['readable', rules.readable ?? []],
    ['writable', [...(rules.writable ?? []), root, scratch]],
  ];
  return new Map(
    rulesInOrder.flatMap(([access, paths]) => paths.map((path) => [realPath(resolve(expandHome(path))), access])),
  );
}

/** A path and each of its parents, with the links above each resolved. */
function wayTo(path: string): string[] {
  const parent = dirname(path);
  return parent === path ? [] : [...wayTo(parent), join(realPath(parent), path.slice(parent.length))];
}
