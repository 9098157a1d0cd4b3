import { parsePatch, type StructuredPatchHunk } from 'diff';

export interface Line {
  number: number;
  text: string;
  kind: 'same' | 'added' | 'removed';
  /** It is the file's last, and has no line ending. */
  isUnended?: boolean;
}

/** One line of each side. A side is missing where the other has more lines. */
export type Row = [before: Line | undefined, after: Line | undefined];

/** Part of a hunk, small enough to draw at once. */
export interface Stretch {
  /** Of the first in its hunk. */
  heading?: string;
  rows: Row[];
}

export interface FileChange {
  path: string;
  change: 'added' | 'modified' | 'deleted';
  /** What its lines don't show. */
  note: string;
  added: number;
  removed: number;
  stretches: Stretch[];
}

const stretchRows = 50;

export function changesIn(patch: string): FileChange[] {
  return patch
    .split(/(?<=\n)(?=diff --git )/)
    .filter(Boolean)
    .map((text) => {
      const binaryAt = text.indexOf('\nGIT binary patch\n');
      const [file] = parsePatch(binaryAt === -1 ? text : text.slice(0, binaryAt + 1));
      const { hunks = [], isCreate, isDelete, oldMode, newMode, oldFileName, newFileName } = file ?? {};
      const count = (sign: string) => hunks.flatMap(({ lines }) => lines).filter((line) => line[0] === sign).length;
      const notes = [
        binaryAt !== -1 && 'binary',
        /^(index \S+|\w+ file mode) 120000$/m.test(text) && 'symbolic link',
        oldMode && newMode ? `mode ${oldMode} → ${newMode}` : newMode === '100755' && 'executable',
      ];
      return {
        path: ((isDelete ? oldFileName : newFileName) ?? '').slice('a/'.length),
        change: isCreate ? 'added' : isDelete ? 'deleted' : 'modified',
        note: notes.filter(Boolean).join(', '),
        added: count('+'),
        removed: count('-'),
        stretches: hunks.flatMap(stretchesOf),
      };
    });
}

function stretchesOf(hunk: StructuredPatchHunk): Stretch[] {
  const rows = rowsOf(hunk);
  const heading = `@@ −${hunk.oldStart},${hunk.oldLines} +${hunk.newStart},${hunk.newLines} @@`;
  return Array.from({ length: Math.ceil(rows.length / stretchRows) }, (_, index) => ({
    heading: index === 0 && hunk.oldLines > 0 && hunk.newLines > 0 ? heading : undefined,
    rows: rows.slice(index * stretchRows, (index + 1) * stretchRows),
  }));
}

/** Each added line goes beside the first removed line of its run that has none. */
function rowsOf({ lines, oldStart, newStart }: StructuredPatchHunk): Row[] {
  const rows: Row[] = [];
  let [before, after, unpaired] = [oldStart, newStart, 0];
  for (const [index, line] of lines.entries()) {
    const content = { text: line.slice(1), isUnended: lines[index + 1]?.startsWith('\\') };
    if (line[0] === '-') {
      rows.push([{ ...content, kind: 'removed', number: before++ }, undefined]);
    } else if (line[0] === '+') {
      rows[unpaired] = [rows[unpaired++]?.[0], { ...content, kind: 'added', number: after++ }];
    } else if (line[0] === ' ') {
      const same = { ...content, kind: 'same' } as const;
      unpaired = rows.push([
        { ...same, number: before++ },
        { ...same, number: after++ },
      ]);
    }
  }
  return rows;
}

/** The rows in one column, with the removed lines of a run before its added ones. */
export function unified(rows: Row[]): Row[] {
  const single: Row[] = [];
  const added: Row[] = [];
  for (const [before, after] of rows) {
    if (before?.kind === 'same') {
      single.push(...added.splice(0), [before, after]);
    } else {
      single.push(...(before ? [[before, undefined] as Row] : []));
      added.push(...(after ? [[undefined, after] as Row] : []));
    }
  }
  return [...single, ...added];
}

export interface TreeRow {
  name: string;
  depth: number;
  /** The index of its change. A directory has none. */
  file?: number;
}

/** The paths, which are in order, as an indented list. */
export function treeOf(paths: string[]): TreeRow[] {
  let open: string[] = [];
  return paths.flatMap((path, file) => {
    const names = path.split('/');
    const differsAt = names.findIndex((name, depth) => name !== open[depth] || depth === names.length - 1);
    open = names.slice(0, -1);
    return names.map((name, depth) => ({ name, depth, ...(depth === open.length && { file }) })).slice(differsAt);
  });
}
