import { createHash } from 'node:crypto';
import { deflateSync } from 'node:zlib';
import { structuredPatch } from 'diff';
import { bytesOf } from '../file-names.js';

/** One side of a change, as git sees it. */
export interface Blob {
  mode: '100644' | '100755' | '120000';
  bytes: Buffer;
}

export type ObjectFormat = 'sha1' | 'sha256';

const longestTextBytes = 16 * 1024 * 1024;
const longestEdit = 4000;
const noBytes = Buffer.alloc(0);
const base85 = '0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~';

/** The patch for one path, in git's format. Its characters are bytes: write it as Latin-1. */
export function gitPatch(format: ObjectFormat, path: string, before?: Blob, after?: Blob): string {
  if (before && after && (before.mode === '120000') !== (after.mode === '120000')) {
    return gitPatch(format, path, before, undefined) + gitPatch(format, path, undefined, after);
  }
  const [from, to] = [quote(`a/${path}`), quote(`b/${path}`)];
  const sameBytes = before && after && before.bytes.equals(after.bytes);
  if (sameBytes && before.mode === after.mode) {
    return '';
  }
  const lines = [`diff --git ${from} ${to}`, ...modeLines(before, after)];
  if (!sameBytes) {
    const mode = before?.mode === after?.mode ? ` ${after?.mode}` : '';
    lines.push(`index ${blobId(format, before)}..${blobId(format, after)}${mode}`);
    lines.push(...contentLines(before ? from : '/dev/null', after ? to : '/dev/null', before, after));
  }
  return `${lines.join('\n')}\n`;
}

function modeLines(before?: Blob, after?: Blob): string[] {
  if (!before || !after) {
    return [before ? `deleted file mode ${before.mode}` : `new file mode ${after?.mode}`];
  }
  return before.mode === after.mode ? [] : [`old mode ${before.mode}`, `new mode ${after.mode}`];
}

function contentLines(from: string, to: string, before?: Blob, after?: Blob): string[] {
  const [old, present] = [before?.bytes ?? noBytes, after?.bytes ?? noBytes];
  if ([old, present].some((bytes) => bytes.length > longestTextBytes || bytes.includes(0))) {
    return ['GIT binary patch', binaryLiteral(present), binaryLiteral(old)];
  }
  if (old.length + present.length === 0) {
    return [];
  }
  // git ends a name that has a space in it with a tab.
  const name = (side: string) => (side.includes(' ') ? `${side}\t` : side);
  return [`--- ${name(from)}`, `+++ ${name(to)}`, ...hunks(old.toString('latin1'), present.toString('latin1'))];
}

function hunks(old: string, present: string): string[] {
  const options = { context: 3, maxEditLength: longestEdit };
  const patch = old && present ? structuredPatch('', '', old, present, '', '', options) : undefined;
  const found = patch?.hunks ?? [wholeFileHunk(old, present)];
  const range = (start: number, count: number) => `${count === 0 ? start - 1 : start},${count}`;
  const hunk = ({ oldStart, oldLines, newStart, newLines, lines }: (typeof found)[number]) =>
    `@@ -${range(oldStart, oldLines)} +${range(newStart, newLines)} @@\n${lines.join('\n')}`;
  return [found.map(hunk).join('\n')];
}

/** For a new or deleted file, or one so changed that finding the shortest edit would take too long. */
function wholeFileHunk(old: string, present: string) {
  const side = (sign: string, text: string) => {
    const lines = text === '' ? [] : text.replace(/\n$/, '').split('\n');
    const ending = text === '' || text.endsWith('\n') ? [] : ['\\ No newline at end of file'];
    return { count: lines.length, lines: lines.map((line) => sign + line).concat(ending) };
  };
  const [removed, added] = [side('-', old), side('+', present)];
  const lines = removed.lines.concat(added.lines);
  return { oldStart: 1, oldLines: removed.count, newStart: 1, newLines: added.count, lines };
}

function blobId(format: ObjectFormat, blob?: Blob): string {
  return blob
    ? createHash(format).update(`blob ${blob.bytes.length}\0`).update(blob.bytes).digest('hex')
    : '0'.repeat(format === 'sha1' ? 40 : 64);
}

/** Deflated, then in git's base 85: 52 bytes a line, each line led by a letter for its length. */
function binaryLiteral(bytes: Buffer): string {
  const deflated = deflateSync(bytes);
  const text = Buffer.alloc(Math.ceil(deflated.length / 52) * 67);
  let end = 0;
  for (let start = 0; start < deflated.length; start += 52) {
    const length = Math.min(52, deflated.length - start);
    text[end++] = length <= 26 ? 64 + length : 70 + length;
    for (let group = start; group < start + length; group += 4) {
      let value = [0, 1, 2, 3].reduce((sum, index) => sum * 256 + (deflated[group + index] ?? 0), 0);
      for (let digit = 4; digit >= 0; digit--) {
        text[end + digit] = base85.charCodeAt(value % 85);
        value = Math.floor(value / 85);
      }
      end += 5;
    }
    text[end++] = 10;
  }
  return `literal ${bytes.length}\n${text.toString('latin1', 0, end)}`;
}

function quote(path: string): string {
  const raw = bytesOf(path).toString('latin1');
  const escaped = raw.replace(/[^ -~]|["\\]/g, (byte) => `\\${byte.charCodeAt(0).toString(8).padStart(3, '0')}`);
  return escaped === raw ? raw : `"${escaped}"`;
}
