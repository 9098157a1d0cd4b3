import { readFileSync } from 'node:fs';
import { messageOf, SalError } from '../base/errors.js';
import { nativeTarget } from '../base/platform.js';
import { type Binary, readBinaries } from './binary-formats.js';

/** What every host of a platform has, whatever its package managers do. */
const systemLibraries = {
  linux: /^(\/lib(64)?\/)?(ld-linux|ld-musl|ld64|lib(c|m|dl|rt|util|pthread|atomic|gcc_s|stdc\+\+)\.)[^/]*$/,
  darwin: /^\/(usr\/lib|System\/Library)\//,
};

const selfContainedNode =
  "Use a self-contained Node: the archive from nodejs.org, which is also what nvm and fnm install. Run sal's " +
  'npm installation and this command with it, or give it to `sal host bundle --runtime`.';

/** Such as `linux-x64-glibc`, `linux-arm64-musl` or `darwin-arm64`. */
export function parseTarget(text: string): string {
  if (!/^(darwin-(x64|arm64)|linux-(x64|arm64|ppc64|riscv64)(-glibc|-musl)?)$/.test(text)) {
    const hint = 'Give one such as darwin-arm64, darwin-x64, linux-x64, linux-arm64 or linux-x64-musl.';
    throw new SalError('invalid_input', `${JSON.stringify(text)} is not a target.`, hint);
  }
  return /^linux-\w+$/.test(text) ? `${text}-glibc` : text;
}

export function presentTarget(): string {
  const own = binariesIn(process.execPath).find((binary) => binary.arch === process.arch);
  return own ? targetOfBinary(own) : nativeTarget;
}

/** Refuses a runtime or addon that is for another target, or that a copy would not make independent of this host. */
export function requirePinnable(kind: 'runtime' | 'SQLite addon', path: string, target: string): void {
  const binaries = binariesIn(path);
  if (binaries.length === 0) {
    const hint =
      kind === 'runtime'
        ? "If it is a version manager's shim, `node -p process.execPath` prints the real one."
        : 'Give the file better_sqlite3.node itself.';
    throw new SalError('invalid_input', `The ${kind} ${path} is not a 64-bit Linux or macOS binary.`, hint);
  }
  const binary = binaries.find((candidate) => targetOfBinary(candidate) === target);
  if (!binary) {
    throw new SalError(
      'invalid_input',
      `The ${kind} ${path} is for ${binaries.map(targetOfBinary).join(' and ')}, not ${target}.`,
      'To build for another platform, give --target, --runtime and --sqlite-addon together.',
    );
  }
  const foreign = binary.libraries.filter((library) => !systemLibraries[binary.os].test(library));
  if (foreign.length > 0) {
    const message = `The ${kind} ${path} can't be pinned by copying, because it loads ${foreign.join(', ')}.`;
    throw new SalError('invalid_input', message, selfContainedNode);
  }
}

function targetOfBinary({ os, arch, libraries }: Binary): string {
  const isMusl = libraries.some((library) => library.includes('musl') || library === 'libc.so');
  return os === 'darwin' ? `darwin-${arch}` : `linux-${arch}-${isMusl ? 'musl' : 'glibc'}`;
}

function binariesIn(path: string): Binary[] {
  try {
    return readBinaries(readFileSync(path));
  } catch (error) {
    throw new SalError('invalid_input', `Can't read ${path}: ${messageOf(error)}.`);
  }
}
