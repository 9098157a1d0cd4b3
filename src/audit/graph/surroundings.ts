import { existsSync } from 'node:fs';
import { join, relative } from 'node:path';
import { realPath } from '../../base/state-paths.js';
import { readMarkdown } from './files.js';

const questions = {
  /** The real path, relative to the project. */
  find: (project: string, path: string) =>
    existsSync(join(project, path)) ? relative(project, realPath(join(project, path))) : null,
  text: (project: string, path: string) => readMarkdown(join(project, path)).text,
};

export type Observation = [question: keyof typeof questions, path: string, answer: string | null];

/** All that a scan asks of the disk besides its Markdown files. The answers are kept, to tell later if they still hold. */
export class Surroundings {
  readonly #observed = new Map<string, Observation>();

  constructor(readonly project: string) {}

  get observations(): Observation[] {
    return [...this.#observed.values()];
  }

  ask(question: Observation[0], path: string): string | null {
    const key = `${question} ${path}`;
    const observation = this.#observed.get(key) ?? [question, path, questions[question](this.project, path)];
    this.#observed.set(key, observation);
    return observation[2];
  }
}
