import { execFileSync } from 'node:child_process';
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { scratchDirectory } from '../support/files.ts';
import { needs } from '../support/needs.ts';

/* What these print is written from manuals and others' reports. None of it was recorded on a Mac. */
const scripts = {
  caffeinate: 'echo "$*" >"$tools/awake/$$"; exec /usr/bin/tail -f --pid="$3" /dev/null',
  ls: '[ ! -e "$tools/no-consent" ] || { echo "ls: $2: Operation not permitted" >&2; exit 1; }',
  mount: "echo '/dev/disk3s1s1 on / (apfs, sealed, local, read-only, journaled)'",
  security: `[ ! -e "$tools/locked" ] || { echo 'security: User interaction is not allowed.' >&2; exit 36; }`,
  sw_vers: 'echo 15.0',
  sysctl: 'echo 00000000-0000-4000-8000-000000000000',
};

const printReaper = '$parent = $$; fork and exit; 1 while getppid == $parent; print getppid';

/** Stand-ins for a Mac's tools. With `env`, sal takes the Mac's paths; `turn` changes what the tools answer. */
export function macTools(context) {
  needs(context, 'linux', 'python3', 'perl', 'lsof', 'bwrap');
  const directory = scratchDirectory();
  mkdirSync(join(directory, 'awake'));
  for (const [name, script] of Object.entries(scripts)) {
    writeFileSync(join(directory, name), `#!/bin/sh\ntools=\${0%/*}\n${script}\n`, { mode: 0o755 });
  }
  for (const name of ['pmset', 'ps', 'sandbox-exec']) {
    symlinkSync(join(import.meta.dirname, 'mac-tool.py'), join(directory, name));
  }
  // These two are the programs that a Mac has.
  for (const name of ['lsof', 'perl']) {
    symlinkSync(`/usr/bin/${name}`, join(directory, name));
  }
  writeFileSync(join(directory, 'reaper'), execFileSync('perl', ['-e', printReaper]));
  return {
    directory,
    env: { SAL_MAC_TOOLS: directory },
    /** `no-consent`, `locked` or `confines-nothing`. */
    turn: (state) => writeFileSync(join(directory, state), ''),
  };
}
