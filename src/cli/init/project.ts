import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { PlanInput } from '../../protocol/plan.js';

/** How one kind of project is built and tested. */
export interface Recipe extends Pick<PlanInput, 'caches' | 'setup' | 'env'> {
  /** Such as `a Cargo project`. */
  kind: string;
  build?: string;
  /** It builds whatever it needs, so that it never passes on what was built before the last step. */
  test?: string;
  /** Whether the directory holds what its caches would, so that it needs no network. */
  isInstalled?: boolean;
  /** What the tools write for themselves. */
  scratch?: string[];
  /** Whether a clean root would cost a whole second build. */
  isSlowToBuild?: boolean;
}

/** A directory, as far as `sal init` looks into it. It runs none of the project's code. */
export class Project {
  constructor(
    readonly directory: string,
    private readonly environment: NodeJS.ProcessEnv,
  ) {}

  /** Those of these paths that exist. */
  present(...paths: string[]): string[] {
    return paths.filter((path) => existsSync(join(this.directory, path)));
  }

  has(...paths: string[]): boolean {
    return this.present(...paths).length > 0;
  }

  /** Empty for what is missing or can't be read. */
  text(path: string): string {
    try {
      return readFileSync(join(this.directory, path), 'utf8').replace(/^\uFEFF/, '');
    } catch {
      return '';
    }
  }

  /** The same for the names in a directory. */
  names(path = '.', { recursive = false } = {}): string[] {
    try {
      return readdirSync(join(this.directory, path), { encoding: 'utf8', recursive }).sort();
    } catch {
      return [];
    }
  }

  /** Those of these variables that the caller has set. A step gets none of them by itself. */
  variables(...names: string[]): Record<string, string> {
    return Object.fromEntries(
      names.flatMap((name) => (this.environment[name] ? [[name, this.environment[name]]] : [])),
    );
  }

  /** Whether a Python can import a module. It is asked from elsewhere, so that no file of the project can answer. */
  canImport(python: string, module: string): boolean {
    const program = python.includes('/') ? join(this.directory, python) : python;
    const { PATH, HOME } = this.environment;
    const options = { cwd: '/', env: { PATH, HOME }, stdio: 'ignore', timeout: 30_000 } as const;
    return spawnSync(program, ['-B', '-c', `import ${module}`], options).status === 0;
  }
}
