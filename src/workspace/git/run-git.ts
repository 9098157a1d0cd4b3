import { resolve } from 'node:path';
import { codeOf } from '../../base/errors.js';
import { decodeName } from '../file-names.js';

/** Git runs no hook or monitor, leaves the index as it is when it only reads, and never fetches. */
const settings = ['core.hooksPath=/dev/null', 'core.fsmonitor=false'];
const variables = { GIT_OPTIONAL_LOCKS: '0', GIT_NO_LAZY_FETCH: '1', GIT_ALLOW_PROTOCOL: '' };
const timeoutMs = 600_000;

/** Git could not be run, or refused. The message is the cause, in git's words where it gave any. */
export class GitFailure extends Error {}

/** Runs git in one directory. `environment` is the job's, so git and its filters are those that a step would find. */
export class Git {
  constructor(
    readonly directory: string,
    readonly environment: NodeJS.ProcessEnv,
    private readonly settings: string[] = [],
  ) {}

  /** The same git with more variables, and more settings as `name=value`. */
  with(environment: NodeJS.ProcessEnv, settings: string[] = []): Git {
    return new Git(this.directory, { ...this.environment, ...environment }, [...this.settings, ...settings]);
  }

  /** Its output, without the last line break. */
  async text(args: string[], input?: string | Buffer): Promise<string> {
    return (await this.#run(args, input)).toString().replace(/\n$/, '');
  }

  /** The fields of an output that ends each with a NUL. */
  async fields(args: string[]): Promise<string[]> {
    const fields = (await this.#run(args)).toString('latin1').split('\0').slice(0, -1);
    return fields.map((field) => (/[^ -~]/.test(field) ? decodeName(Buffer.from(field, 'latin1')) : field));
  }

  /** Like `text`, for a question that git may answer by failing. */
  answer(args: string[]): Promise<string | undefined> {
    return unlessGitFails(this.text(args));
  }

  /** Where the objects and branches lie that all worktrees share. */
  async commonDirectory(): Promise<string> {
    return resolve(this.directory, await this.text(['rev-parse', '--git-common-dir']));
  }

  async #run(args: string[], input: string | Buffer = ''): Promise<Buffer> {
    const { execa } = await import('execa');
    const options = [...settings, ...this.settings].flatMap((setting) => ['-c', setting]);
    const result = await execa('git', ['-C', this.directory, ...options, ...args], {
      env: { XDG_CONFIG_HOME: process.env.XDG_CONFIG_HOME, ...this.environment, ...variables },
      extendEnv: false,
      cwd: '/',
      input,
      encoding: 'buffer',
      stripFinalNewline: false,
      maxBuffer: 2 ** 28,
      timeout: timeoutMs,
      reject: false,
    });
    if (codeOf(result) === 'ENOENT') {
      throw new GitFailure("git is not on the job's PATH.");
    }
    if (result.failed) {
      throw new GitFailure(
        Buffer.from(result.stderr ?? [])
          .toString()
          .trim() || result.shortMessage,
      );
    }
    return Buffer.from(result.stdout.buffer, result.stdout.byteOffset, result.stdout.length);
  }
}

export async function unlessGitFails<Value>(work: Promise<Value>): Promise<Value | undefined> {
  try {
    return await work;
  } catch (error) {
    if (error instanceof GitFailure) {
      return undefined;
    }
    throw error;
  }
}
