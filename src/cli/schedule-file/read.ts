import { dirname, resolve } from 'node:path';
import { digestOf } from '../../base/digest.js';
import { isMapping, readLocated, withoutNulls } from '../../base/documents.js';
import { SalError } from '../../base/errors.js';
import { limits } from '../../base/limits.js';
import { planFileOf } from '../../base/plan-file.js';
import { realPath, typedPath } from '../../base/state-paths.js';
import { planFieldTypes } from '../../client/read-plan.js';

/** One schedule of a file, as it is written. */
export interface WrittenEntry {
  name: string;
  written: unknown;
  /** Of all that is written, and of the files that it names. */
  digest: string;
}

export interface ScheduleFile {
  /** As it was typed. */
  name: string;
  path: string;
  entries: WrittenEntry[];
  /** The line of a field, or of the nearest that holds it. */
  lineOf(path: PropertyKey[]): number;
}

const fieldTypes = {
  ...planFieldTypes,
  text: [...planFieldTypes.text, 'check', 'output', 'watch', 'lock', 'after', 'daily', 'at', 'secret', 'prompt'],
  prose: [...planFieldTypes.prose, 'prompt'],
  commands: [...planFieldTypes.commands, 'check', 'cron'],
  directories: ['cwd'],
  // A schedule may have the name of a field.
  fromDepth: 2,
};

/** Reads a sal.yaml far enough to tell which entries have changed, which needs no schema. */
export async function readScheduleFile(name: string): Promise<ScheduleFile> {
  const { value, lineOf } = await readLocated(name, fieldTypes, {
    maxBytes: limits.scheduleFileBytes,
    mostAliases: 100_000,
  });
  if (!isMapping(value) || (value.schedules ?? null) === null) {
    const hint = 'For none at all, write `schedules: {}`. `sal schedules export` prints an example.';
    throw new SalError(
      'invalid_input',
      `${name} declares nothing: it must be a mapping with entries under \`schedules\`.`,
      hint,
    );
  }
  // Keys that begin with `x-` are for YAML anchors.
  const { schedules, ...rest } = Object.fromEntries(Object.entries(value).filter(([key]) => !key.startsWith('x-')));
  if (Object.keys(rest).length > 0 || !isMapping(schedules)) {
    const [{ validate }, { scheduleFile }] = [
      await import('../../base/validation.js'),
      await import('../../protocol/schedule-file.js'),
    ];
    validate(scheduleFile, { ...rest, schedules }, name, (path) => ` at line ${lineOf(path)}`);
  }
  const path = resolve(name);
  const hashes = new Map<unknown, string | undefined>();
  const hashOf = (named: unknown) => {
    if (typeof named === 'string' && !hashes.has(named)) {
      hashes.set(named, planFileOf(typedPath(named, dirname(path)))?.sha256);
    }
    return hashes.get(named);
  };
  // A deployment's link may have come to lead elsewhere.
  const places = new Map<unknown, string | undefined>();
  const placeOf = (cwd: unknown = '.') => {
    if (typeof cwd === 'string' && !places.has(cwd)) {
      places.set(cwd, realPath(typedPath(cwd, dirname(path))));
    }
    return places.get(cwd);
  };
  const entries = Object.entries(schedules as object).map(([entryName, entry]) => {
    const written = withoutNulls(entry ?? {});
    const named = isMapping(written) ? [hashOf(written.plan), hashOf(written.schedule), placeOf(written.cwd)] : [];
    return { name: entryName, written, digest: digestOf([written, named, dirname(path)]) };
  });
  return { name, path, entries, lineOf };
}

/** Says which entry an error is about. */
export function inEntry(file: ScheduleFile, name: string, caught: unknown): SalError {
  const { code, message, hint, details } = SalError.from(caught);
  const where = `${file.name}, line ${file.lineOf(['schedules', name])}, schedule ${JSON.stringify(name)}`;
  return new SalError(code, `${where}: ${message}`, hint ?? undefined, details);
}
